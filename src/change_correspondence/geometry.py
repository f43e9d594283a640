"""Points, boxes and homographies.

Coordinates are continuous: pixel `i` covers `[i, i + 1]`. Sizes are `(width, height)` and boxes are xyxy.
"""

import cv2
import numpy as np

Size = tuple[int, int]
SIZE_DIVISOR = 32  # of the frames that networks take


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def mean_side(size: Size | np.ndarray) -> float:
    """The side of a square with the same area."""
    return float(np.sqrt(size[0] * size[1]))


def fitted(size: Size, side: float) -> Size:
    """The same shape, with about `side` squared pixels."""
    width, height = np.multiply(size, side / mean_side(size)).round().clip(1).astype(int).tolist()
    return width, height


def working_shape(size: Size, side: float) -> Size:
    """A frame of about `side` squared pixels, as near to the shape of `size` as the network allows."""
    factor = side / mean_side(size) / SIZE_DIVISOR
    width, height = (max(2, round(length * factor)) * SIZE_DIVISOR for length in size)
    return width, height


def translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def scaling(x: float, y: float) -> np.ndarray:
    return np.diag([x, y, 1.0])


def rotation(degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def resizing(source: Size, target: Size) -> np.ndarray:
    """The matrix that stretches one frame over another."""
    return scaling(target[0] / source[0], target[1] / source[1])


def box_mapping(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The matrix that stretches one box over another."""
    stretch = scaling(*(target[2:] - target[:2]).clip(1e-3) / (source[2:] - source[:2]))
    return translation(*target[:2]) @ stretch @ translation(*-source[:2])


def frame_box(size: Size) -> np.ndarray:
    return np.array([0, 0, *size], float)


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """`(..., 4)` boxes as `(..., 4, 2)` corners, clockwise from the top left."""
    return boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


def bounds(points: np.ndarray) -> np.ndarray:
    """The `(..., 4)` boxes around `(..., n, 2)` points."""
    return np.concatenate([points.min(-2), points.max(-2)], -1)


def mask_box(mask: np.ndarray) -> np.ndarray:
    """The box around a mask's non-zero pixels; it has no area if there are none."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8, copy=False))
    return np.array([x, y, x + width, y + height], float)


def mask_regions(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask's connected regions in scan order: each pixel's region number from 1, and their `(n, 4)` boxes."""
    pixels = (mask > 0).view(np.uint8)
    _, numbers, statistics, _ = cv2.connectedComponentsWithStatsWithAlgorithm(pixels, 8, cv2.CV_32S, cv2.CCL_SAUF)
    corners, sides = statistics[1:, :2], statistics[1:, 2:4]
    return numbers, np.hstack([corners, corners + sides]).astype(float)


def clip_boxes(boxes: np.ndarray, size: Size) -> np.ndarray:
    return boxes.clip(0, [*size, *size])


def visible_box(box: np.ndarray, size: Size) -> np.ndarray:
    """The box, clipped to a photo. It stays a pixel wide and high even if it lay outside."""
    low = box[:2].clip(0, np.subtract(size, 1))
    return np.concatenate([low, box[2:].clip(low + 1, size)])


def box_area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area common to boxes `a` and `b`, which broadcast."""
    return (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    common = shared_area(a, b)
    return common / (box_area(a) + box_area(b) - common).clip(1e-9)


def project_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Map `(..., 2)` points through a homography. NaN stays NaN."""
    mapped = matrix[:, :2] @ points.reshape(-1, 2).T + matrix[:, 2:]
    return np.stack([mapped[0] / mapped[2], mapped[1] / mapped[2]], -1).reshape(points.shape)


def project_boxes(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Map `(..., 4)` boxes through a homography, as the bounds of their four corners."""
    return bounds(project_points(box_corners(boxes), matrix))


def cell_centers(size: Size, stride: int = 1) -> np.ndarray:
    """The `(height / stride, width / stride, 2)` centres of a grid's cells, in pixels."""
    x, y = ((np.arange(side // stride, dtype=np.float32) + 0.5) * stride for side in size)
    return np.stack(np.meshgrid(x, y), -1)


def inside(points: np.ndarray, size: Size) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])


def local_scale(matrix: np.ndarray, point: np.ndarray) -> float:
    """How much a homography magnifies lengths around `point`."""
    return float(np.sqrt(abs(np.linalg.det(matrix) / (matrix[2] @ [*point, 1]) ** 3)))


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Resize without aliasing."""
    # Area averaging is only fast for whole factors, so it halves and bilinear does the rest.
    while image.shape[1] >= 1.5 * size[0] and image.shape[0] >= 1.5 * size[1]:
        halved = max(size[0], image.shape[1] // 2), max(size[1], image.shape[0] // 2)
        image = cv2.resize(image, halved, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def rescale(image: np.ndarray, factor: float) -> np.ndarray:
    """Resize both sides by `factor`, to at least a pixel."""
    return resize(image, (max(1, round(image.shape[1] * factor)), max(1, round(image.shape[0] * factor))))


def warp(image: np.ndarray, matrix: np.ndarray, size: Size, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """Draw `image` in a frame of `size`, where `matrix` maps image to frame. It does not smooth before shrinking."""
    between_centers = translation(-0.5, -0.5) @ matrix @ translation(0.5, 0.5)
    return cv2.warpPerspective(image, between_centers, size, flags=cv2.INTER_LINEAR, borderMode=border)


def smoothly_warped(photo: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    """`warp` without aliasing, and with the border repeated."""
    shrunk = rescale(photo, 1 / max(1, local_scale(np.linalg.inv(transform), np.divide(size, 2))))
    return warp(shrunk, transform @ resizing(size_of(shrunk), size_of(photo)), size, cv2.BORDER_REPLICATE)


def coverage(source: Size, matrix: np.ndarray, size: Size) -> np.ndarray:
    """Which pixels of a frame of `size` are covered by a `source` frame that `matrix` maps there."""
    return warp(np.full((256, 256), 255, np.uint8), matrix @ resizing((256, 256), source), size) > 127
