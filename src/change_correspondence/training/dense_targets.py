"""A pair's masks and flow on a network's grids, with axes (view, ...) and NaN for unknown."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..data.schema import LabelledPair
from ..geometry import cell_centers, inside, project_boxes, project_points, size_of, warp
from ..models.default.network import COARSE_STRIDE, MASK_STRIDE
from ..preprocess.framing import Frame


def object_targets(pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    """`masks` at stride 4 of the objects that only one view has, and what `matching_targets` gives."""
    masks = frame_masks(pair.object_masks, frame) if pair.object_masks else box_masks(pair, frame)
    return {"masks": masks} | matching_targets(pair, frame)


def change_targets(pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    """`masks` at stride 4 of all changed pixels, and `flow` `(2, rows, columns)` for the `after` view only."""
    masks = frame_masks(pair.masks if pair.masks[1] is not None else filled_boxes(pair), frame)
    return {"masks": masks, "flow": for_after(frame_flow(pair, frame))}


def no_targets(pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    return {}


def frame_masks(masks: Sequence[np.ndarray | None], frame: Frame) -> np.ndarray:
    size = size_of(frame.mask)
    shares = np.full((2, size[1] // MASK_STRIDE, size[0] // MASK_STRIDE), np.nan, np.float32)
    for side, mask in enumerate(masks):
        if mask is not None:
            framed = warp(mask.astype(np.uint8) * 255, frame.transforms[side], size)
            shares[side] = cv2.resize(framed, size_of(shares[side]), interpolation=cv2.INTER_AREA) / 255
    return shares


def filled_boxes(pair: LabelledPair) -> list[np.ndarray]:
    """For a model that learns only from masks, when there are none."""
    masks = [np.zeros(photo.shape[:2], bool) for photo in (pair.before, pair.after)]
    for mask, boxes in zip(masks, pair.boxes.transpose(1, 0, 2), strict=True):
        fill_boxes(mask, boxes, True)
    return masks


def box_masks(pair: LabelledPair, frame: Frame) -> np.ndarray:
    """What boxes say about objects' pixels: there are none outside, and an object covers the middle of its box."""
    shares = np.zeros((2, *np.floor_divide(frame.mask.shape, MASK_STRIDE)), np.float32)
    for side, transform in enumerate(frame.transforms):
        boxes = project_boxes(np.concatenate([pair.boxes[:, side], pair.ignore[side]]), transform) / MASK_STRIDE
        fill_boxes(shares[side], boxes, np.nan)
        shown = boxes[[index for index, change in enumerate(pair.changes) if change.shows_object(side) is not False]]
        fill_boxes(shares[side], (2 * shown + shown[:, [2, 3, 0, 1]]) / 3, 1)
    return shares


def fill_boxes(grid: np.ndarray, boxes: np.ndarray, value: float) -> None:
    for left, top, right, bottom in boxes[np.isfinite(boxes).all(1)].clip(0).round().astype(int):
        grid[top:bottom, left:right] = value


def frame_flow(pair: LabelledPair, frame: Frame) -> np.ndarray:
    """The `(rows, columns, 2)` offset from the `after` view to the other, NaN where that does not show the place."""
    size = size_of(frame.mask)
    samples = cell_centers(size, MASK_STRIDE)
    in_after = project_points(samples, np.linalg.inv(frame.transforms[1]))
    if pair.flow is not None:
        columns, rows = in_after.clip(0, np.subtract(size_of(pair.after), 1)).astype(int).transpose(2, 0, 1)
        in_before = project_points(in_after + pair.flow[rows, columns], frame.transforms[0])
    elif pair.homography is not None:
        in_before = project_points(in_after, frame.transforms[0] @ np.linalg.inv(pair.homography))
    else:
        return np.full_like(samples, np.nan)
    seen = inside(in_before, size) & frame.mask[MASK_STRIDE // 2 :: MASK_STRIDE, MASK_STRIDE // 2 :: MASK_STRIDE]
    return np.where(seen[..., None], in_before - samples, np.nan)


def for_after(flow: np.ndarray) -> np.ndarray:
    return np.stack([np.full_like(flow, np.nan), flow]).transpose(0, 3, 1, 2)


def matching_targets(pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    """At the default model's coarse stride: `flow`, `visibility`, and the cells `occluded` by a changed object."""
    size, offsets = size_of(frame.mask), frame_flow(pair, frame)

    def pool(values: np.ndarray) -> np.ndarray:
        cells = size[0] // COARSE_STRIDE, size[1] // COARSE_STRIDE
        return cv2.resize(values.astype(np.float32), cells, interpolation=cv2.INTER_AREA)

    flow, seen = pool(offsets), np.isfinite(offsets[..., 0])
    occluded = np.zeros(flow.shape[:2], bool)
    for mask, transform in zip(pair.object_masks or (), frame.transforms, strict=False):
        occluded |= pool(warp(mask.view(np.uint8), transform, size)) > 0.3
    landings = (cell_centers(size, MASK_STRIDE) + offsets)[seen]
    columns, rows = (landings // MASK_STRIDE).astype(int).T
    reached = np.zeros(seen.shape, np.uint8)  # the cells of the `before` view that some flow leads to
    reached[rows, columns] = 1
    reached_without_gaps = cv2.morphologyEx(reached, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    visibility = np.stack([pool(reached_without_gaps), pool(seen)])
    if pair.flow is None and pair.homography is None:  # someone compared them, so they share at least their middle
        rows, columns = np.floor_divide(visibility.shape[1:], 4)
        visibility[:] = np.nan
        visibility[:, rows:-rows, columns:-columns] = 1
    return {"flow": for_after(flow), "visibility": visibility, "occluded": np.stack([occluded, occluded])}
