"""Two views of a simple rendered room, for the true parallax and bare surfaces that a warped photo lacks.

The world has z up and the main piece of furniture at the origin. Lengths are about metres.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import Size, bounds, cell_centers, clip_boxes, resize, rotation, scaling, size_of, translation, warp
from ...matching.fitting import is_plausible
from ..photos import PhotoCollection
from .products import packaging, photo_patch
from .randomness import log_uniform, random_color, shade, smooth_noise
from .stage import Stage

UP = np.array([0.0, 0, 1])
UNIT_SQUARE = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
TEXTURE_SIDE = 192


class Face(NamedTuple):
    """A textured parallelogram. A texture with a fourth channel is see-through where that is dark."""

    corner: np.ndarray
    across: np.ndarray
    down: np.ndarray
    texture: np.ndarray

    def homography(self, camera: np.ndarray) -> np.ndarray:
        """From the unit square to pixels; the third coordinate is depth."""
        return camera @ np.array([[*self.across, 0], [*self.down, 0], [*self.corner, 1]]).T


def material(rng: Generator, photos: PhotoCollection, plain_share: float) -> np.ndarray:
    """Paint, grain, panels or a photo."""
    size = TEXTURE_SIDE, TEXTURE_SIDE
    if rng.random() > plain_share:
        return photo_patch(rng, photos, (2 * TEXTURE_SIDE, 2 * TEXTURE_SIDE), 0.5)
    grain = cv2.resize(rng.standard_normal((rng.integers(4, 128), rng.integers(4, 128)), np.float32), size)
    gain = 1 + smooth_noise(rng, size, 70) * rng.uniform(0, 0.1) + grain * log_uniform(rng, 0.004, 0.06)
    if rng.random() < 0.3:
        gain[:: rng.integers(12, 64)] *= rng.uniform(0.4, 0.9)
        gain[:, :: rng.integers(12, 200)] *= rng.uniform(0.4, 0.9)
    return shade(np.full((*size, 3), random_color(rng), np.uint8), gain)


def block(rng: Generator, top_center: np.ndarray, sides: np.ndarray, turn: float, texture: np.ndarray) -> list[Face]:
    """A box's top, then its four sides."""
    x, y, z = rotation(turn).T * sides[:, None]
    corner = top_center - x / 2 - y / 2
    walls = (corner, x), (corner + x, y), (corner + x + y, -x), (corner + y, -y)
    shaded = (
        Face(start, along, -z, cv2.convertScaleAbs(texture, alpha=rng.uniform(0.45, 1))) for start, along in walls
    )
    return [Face(corner, x, y, texture), *shaded]


def furnish(rng: Generator, photos: PhotoCollection) -> list[Face]:
    """The first face is the one that objects are put on. Cameras stand towards negative y."""
    height, turn, top = rng.uniform(0.35, 0.9), rng.uniform(-60, 60), rng.uniform(0.6, 1.7, 2)
    x, y = rotation(turn).T[:2]
    is_table, finish = rng.random() < 0.6, material(rng, photos, 0.88)
    faces = block(rng, height * UP, np.array([*top, 0.05 if is_table else height]), turn, finish)
    for along, deep in ((-1, -1), (1, -1), (1, 1), (-1, 1)) if is_table else ():
        foot = 0.44 * (along * top[0] * x + deep * top[1] * y)
        faces.append(Face(foot, np.array([0.06, 0, 0]), (height - 0.02) * UP, faces[1].texture))
    faces.append(Face(-4 * (x + y), 8 * x, 8 * y, material(rng, photos, 0.8)))
    for normal, along, half in (y, x, top[1] / 2), (x * np.sign(x[1]), y, top[0] / 2):
        distance = half + log_uniform(rng, 0.05, 2.5)
        faces.append(Face(distance * normal - 4 * along + 3 * UP, 8 * along, -3 * UP, material(rng, photos, 0.6)))

    def spot_on_floor() -> np.ndarray:
        return rotation(rng.uniform(-50, 230))[:, 0] * (top.max() / 2 + rng.uniform(0.1, 1.3))

    for _ in range(rng.integers(3)):
        sides = rng.uniform(0.25, 1.1, 3)
        faces += block(rng, spot_on_floor() + sides[2] * UP, sides, turn, material(rng, photos, 0.6))
    for _ in range(rng.choice([0, 0, 1, 2, 4])):  # things that stay on the furniture, and show each view other faces
        sides = log_uniform(rng, 0.07, 0.25) * np.exp(rng.normal(0, 0.4, 3))
        spot = rng.uniform(-0.4, 0.4) * top[0] * x + rng.uniform(-0.4, 0.4) * top[1] * y
        faces += block(rng, spot + (height + sides[2]) * UP, sides, rng.uniform(0, 90), packaging(rng, photos))
    for _ in range(rng.integers(1, 7)):
        cutout = photos.random_cutout(rng)
        width, tall = np.array(size_of(cutout)) / max(size_of(cutout)) * log_uniform(rng, 0.25, 1.1)
        faces.append(Face(spot_on_floor() + tall * UP, np.array([width, 0, 0]), -tall * UP, cutout))
    return faces


def look_at(target: np.ndarray, bearing: float, pitch: float, distance: float, focal: float, size: Size) -> np.ndarray:
    """A 3x4 camera matrix; angles are in degrees."""
    right, ahead = rotation(bearing).T[:2]
    forward = ahead * np.cos(np.radians(pitch)) - UP * np.sin(np.radians(pitch))
    axes = np.array([right, np.cross(forward, right), forward])
    intrinsics = translation(size[0] / 2, size[1] / 2) @ scaling(focal, focal)
    return intrinsics @ np.column_stack([axes, -axes @ (target - distance * forward)])


def render(faces: list[Face], camera: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture, each pixel's inverse depth, and the mask of where the first face shows."""
    picture = np.full((size[1], size[0], 3), 128, np.uint8)
    nearness, first = np.full(size[::-1], 0.05, np.float32), np.zeros(size[::-1], bool)
    for index, face in enumerate(faces):
        matrix = face.homography(camera)
        corners = UNIT_SQUARE @ matrix.T
        box = bounds(corners[:, :2] / corners[:, 2:]) if (corners[:, 2] > 0.01).all() else np.array([0, 0, *size])
        left, top, right, bottom = clip_boxes(box + np.array([0, 0, 1, 1]), size).astype(int)
        if left >= right or top >= bottom or abs(np.linalg.det(matrix)) < 1e-3:
            continue
        window = slice(top, bottom), slice(left, right)
        x, y = np.arange(left, right, dtype=np.float32) + 0.5, np.arange(top, bottom, dtype=np.float32)[:, None] + 0.5
        u, v, w = (a * x + (b * y + c) for a, b, c in np.linalg.inv(matrix).astype(np.float32))
        shown = (w > nearness[window]) & (u >= 0) & (u < w) & (v >= 0) & (v < w)
        if not shown.any():
            continue
        texture = face.texture
        if texture.shape[2] == 4:
            texture = resize(texture, (right - left, bottom - top))
        to_window = translation(-left, -top) @ matrix @ scaling(*np.divide(1, size_of(texture)))
        drawn = warp(texture, to_window, (right - left, bottom - top), cv2.BORDER_REPLICATE)
        if texture.shape[2] == 4:
            shown &= drawn[..., 3] > 127
            drawn = cv2.cvtColor(drawn, cv2.COLOR_RGBA2RGB)
        cv2.copyTo(drawn, shown.view(np.uint8), picture[window])
        np.copyto(nearness[window], w, where=shown)
        np.copyto(first[window], index == 0, where=shown)
    return cv2.GaussianBlur(picture, (3, 3), 0.7), nearness, first


def room_stage(rng: Generator, photos: PhotoCollection, size: Size) -> Stage:
    """From a small step to a walk of 75 degrees around the furniture."""
    faces = furnish(rng, photos)
    walk = rng.uniform(0.05, 1)
    pitch, distance, focal = rng.uniform(15, 55), rng.uniform(1.1, 2.6), max(size) * rng.uniform(0.75, 1.1)
    center = faces[0].corner[2] * UP + rng.normal(0, 0.15, 3)
    cameras = [
        look_at(
            center + rng.normal(0, 0.17 * walk, 3) * (1, 1, 0.3),
            side * walk * rng.uniform(5, 38),
            pitch + rng.normal(0, 4 * walk),
            distance * np.exp(rng.normal(0, 0.13 * walk)),
            focal,
            size,
        )
        for side in rng.permutation([-1, 1])
    ]
    (before, _, ground), (after, nearness, _) = (render(faces, camera, size) for camera in cameras)

    # A pixel and its inverse depth fix a point in space, and so its place in the other view.
    to_before = (cameras[0] @ np.linalg.inv(np.vstack([cameras[1], [0, 0, 0, 1]]))).astype(np.float32)
    seen = cv2.transform(np.dstack([cell_centers(size), nearness]), to_before[:, [0, 1, 3, 2]])
    origins = seen[..., :2] / seen[..., 2:].clip(1e-3)
    homography = faces[0].homography(cameras[1]) @ np.linalg.inv(faces[0].homography(cameras[0]))
    alignable = rng.random() > 0.15 + 0.8 * walk and is_plausible(homography, size, size)
    return Stage([before, after], origins, homography, 2 + 14 * walk, alignable, ground)
