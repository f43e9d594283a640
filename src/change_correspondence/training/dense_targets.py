"""A pair's masks and flow on a network's grids, with axes (view, ...) and NaN for unknown."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..data.schema import LabelledPair
from ..framing import Frame
from ..geometry import cell_centers, inside, project_points, size_of, warp
from ..models.configuration import DetectorConfig
from ..models.default.modeling import COARSE_STRIDE, MASK_STRIDE


def dense_targets(config: DetectorConfig, pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    """`masks` at stride 4, and `flow` `(2, rows, columns)` for the `after` view: one direction teaches both."""
    if config.dense_labels == "objects":
        return {"masks": frame_masks(pair.object_masks or (None, None), frame)} | matching_targets(pair, frame)
    if config.dense_labels == "changes":
        return {"masks": frame_masks(pair.masks, frame), "flow": for_after(frame_flow(pair, frame))}
    return {}


def frame_masks(masks: Sequence[np.ndarray | None], frame: Frame) -> np.ndarray:
    size = size_of(frame.mask)
    shares = np.full((2, size[1] // MASK_STRIDE, size[0] // MASK_STRIDE), np.nan, np.float32)
    for side, mask in enumerate(masks):
        if mask is not None:
            framed = warp(mask.astype(np.uint8) * 255, frame.transforms[side], size)
            shares[side] = cv2.resize(framed, size_of(shares[side]), interpolation=cv2.INTER_AREA) / 255
    return shares


def frame_flow(pair: LabelledPair, frame: Frame) -> np.ndarray:
    """The `(rows, columns, 2)` offset from the `after` view to the other, NaN where that does not show the place."""
    size = size_of(frame.mask)
    samples = cell_centers(size, MASK_STRIDE)
    if pair.flow is None:
        return np.full_like(samples, np.nan)
    in_after = project_points(samples, np.linalg.inv(frame.transforms[1]))
    columns, rows = in_after.clip(0, np.subtract(size_of(pair.after), 1)).astype(int).transpose(2, 0, 1)
    in_before = project_points(in_after + pair.flow[rows, columns], frame.transforms[0])
    seen = inside(in_before, size) & frame.mask[MASK_STRIDE // 2 :: MASK_STRIDE, MASK_STRIDE // 2 :: MASK_STRIDE]
    return np.where(seen[..., None], in_before - samples, np.nan)


def for_after(flow: np.ndarray) -> np.ndarray:
    return np.stack([np.full_like(flow, np.nan), flow]).transpose(0, 3, 1, 2)


def matching_targets(pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    """`flow` where content matches and `visibility`, at the default model's coarse stride."""
    size, offsets = size_of(frame.mask), frame_flow(pair, frame)

    def pool(values: np.ndarray) -> np.ndarray:
        cells = size[0] // COARSE_STRIDE, size[1] // COARSE_STRIDE
        return cv2.resize(values.astype(np.float32), cells, interpolation=cv2.INTER_AREA)

    flow, seen = pool(offsets), np.isfinite(offsets[..., 0])
    for mask, transform in zip(pair.object_masks or (), frame.transforms, strict=False):
        flow[pool(warp(mask.view(np.uint8), transform, size)) > 0.3] = np.nan  # nor does what an object hides match
    reached = np.zeros(seen.shape, np.uint8)
    reached[tuple(((cell_centers(size, MASK_STRIDE) + offsets)[seen] // MASK_STRIDE).astype(int).T[::-1])] = 1
    visibility = np.stack([pool(cv2.morphologyEx(reached, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))), pool(seen)])
    return {"flow": for_after(flow), "visibility": visibility * (np.nan if pair.flow is None else 1)}
