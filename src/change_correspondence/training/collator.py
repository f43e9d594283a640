"""Labelled pairs as model inputs and targets."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator

from ..data.schema import LabelledPair
from ..data.synthesis.randomness import log_uniform
from ..data.synthesis.scenes import random_homography
from ..framing import Frame, build_frame, model_inputs
from ..geometry import Size, cell_centers, clip_boxes, inside, mask_box, project_boxes, project_points, size_of, warp
from ..matching.alignment import Alignment, anchored
from ..models.configuration import DetectorConfig
from ..models.default.modeling import COARSE_STRIDE, MASK_STRIDE

SAMPLE_STRIDE = 4
KINDS_SHOWN = (("removed", "replaced", None), ("added", "replaced", None))  # by the view that has the object


def collate(rng: Generator, config: DetectorConfig, pairs: Sequence[LabelledPair], size: Size) -> dict[str, Any]:
    """A batch. If the model aligns first, its frames have `size` and use the labelled homography plus noise.

    `labels` holds, with axes (batch, view, ...) and NaN for unknown: each change's `boxes` `(m, 4)`, padded with
    zeros; `has_object` `(m,)`, 1 in the view that shows it; `masks` at stride 4; and `flow` `(2, rows, columns)` and
    `visibility` at stride 16.
    """
    frames = [build_frame(config, (pair.before, pair.after), noisy_alignment(rng, pair), size) for pair in pairs]
    most = max(1, *(len(pair.changes) for pair in pairs))
    targets = [
        box_targets(pair, frame, most) | dense_targets(pair, frame) for pair, frame in zip(pairs, frames, strict=True)
    ]
    labels = {name: torch.from_numpy(np.stack([target[name] for target in targets])).float() for name in targets[0]}
    return model_inputs(frames) | {"labels": labels}


def noisy_alignment(rng: Generator, pair: LabelledPair) -> Alignment:
    homography = pair.homography
    if homography is not None and rng.random() < 0.7:
        error = log_uniform(rng, 0.001, 0.018)
        homography = homography @ random_homography(rng, size_of(pair.before), 0, 1, error / 2, error)
    anchor = int(rng.integers(2))
    return Alignment(None, anchor) if homography is None else anchored(homography, pair.before, pair.after, anchor)


def box_targets(pair: LabelledPair, frame: Frame, count: int) -> dict[str, np.ndarray]:
    size, boxes, has_object = size_of(frame.mask), np.zeros((2, count, 4)), np.zeros((2, count))
    for side, transform in enumerate(frame.transforms):
        is_turned = abs(transform[0, 1]) + abs(transform[1, 0]) > 0.02
        for index, change in enumerate(pair.changes):
            if (box := change.boxes[side]) is None:
                continue
            has_object[side, index] = change.kind in KINDS_SHOWN[side]
            if is_turned and has_object[side, index] and pair.masks is not None:
                boxes[side, index] = turned_box(pair.masks[side], box, transform, size)
            else:
                boxes[side, index] = clip_boxes(project_boxes(box, transform), size)
    return {"boxes": boxes, "has_object": has_object}


def turned_box(mask: np.ndarray, box: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    """An object's box in a turned frame, from its pixels: the box's own corners would give too large a one."""
    left, top, right, bottom = box.round().astype(int)
    alone = np.zeros(mask.shape, np.uint8)
    alone[top:bottom, left:right] = mask[top:bottom, left:right] * 255
    return mask_box(warp(alone, transform, size) > 100)


def dense_targets(pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    size = size_of(frame.mask)
    masks = np.full((2, size[1] // MASK_STRIDE, size[0] // MASK_STRIDE), np.nan, np.float32)
    for side, mask in enumerate(pair.masks or ()):
        objects = warp(mask.astype(np.uint8) * 255, frame.transforms[side], size)
        masks[side] = cv2.resize(objects, size_of(masks[side]), interpolation=cv2.INTER_AREA) / 255
    flow, visibility = flow_targets(pair, frame)
    return {"masks": masks, "flow": flow, "visibility": visibility}


def flow_targets(pair: LabelledPair, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Flow for the `after` view (the weights are shared, so one direction teaches both), and visibility for both."""
    size = size_of(frame.mask)
    cells = size[0] // COARSE_STRIDE, size[1] // COARSE_STRIDE
    flow = np.full((2, 2, *cells[::-1]), np.nan, np.float32)
    if pair.flow is None:
        return flow, flow[:, 0].copy()

    samples = cell_centers(size, SAMPLE_STRIDE)
    in_after = project_points(samples, np.linalg.inv(frame.transforms[1]))
    columns, rows = in_after.clip(0, np.subtract(size_of(pair.after), 1)).astype(int).transpose(2, 0, 1)
    in_before = project_points(in_after + pair.flow[rows, columns], frame.transforms[0])
    valid = frame.mask[SAMPLE_STRIDE // 2 :: SAMPLE_STRIDE, SAMPLE_STRIDE // 2 :: SAMPLE_STRIDE]
    seen = inside(in_before, size) & valid
    reached = np.zeros(seen.shape, np.uint8)
    reached[tuple((in_before[seen] // SAMPLE_STRIDE).astype(int).T[::-1])] = 1
    reached = cv2.morphologyEx(reached, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))

    def pool(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values.astype(np.float32), cells, interpolation=cv2.INTER_AREA)

    flow[1] = pool(np.where(seen[..., None], in_before - samples, np.nan)).transpose(2, 0, 1)
    if pair.masks is not None:  # a changed object has no match, nor has what it hides
        for mask, transform in zip(pair.masks, frame.transforms, strict=True):
            flow[1][:, pool(warp(mask.view(np.uint8), transform, size)) > 0.3] = np.nan
    return flow, np.stack([pool(reached), pool(seen)])
