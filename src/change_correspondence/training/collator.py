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
from ..matching.alignment import anchored
from ..models.default.modeling import COARSE_STRIDE, MASK_STRIDE

SAMPLE_STRIDE = 4
KINDS_SHOWN = (("removed", "replaced", None), ("added", "replaced", None))  # by the view that has the object


def collate(rng: Generator, pairs: Sequence[LabelledPair], size: Size) -> dict[str, Any]:
    """A batch in frames of `size`, each pair aligned by its labelled homography plus noise.

    `labels` holds, with axes (batch, view, ...) and NaN for unknown: `boxes` `(m, 4)` padded with zeros, `masks`
    at stride 4, and `flow` `(2, rows, columns)` and `visibility` at stride 16.
    """
    frames = [noisy_frame(rng, pair, size) for pair in pairs]
    targets = [frame_targets(pair, frame) for pair, frame in zip(pairs, frames, strict=True)]
    most = max(target["boxes"].shape[1] for target in targets)
    for target in targets:
        target["boxes"] = np.pad(target["boxes"], ((0, 0), (0, most - target["boxes"].shape[1]), (0, 0)))
    labels = {name: torch.from_numpy(np.stack([target[name] for target in targets])).float() for name in targets[0]}
    return model_inputs(frames) | {"labels": labels}


def noisy_frame(rng: Generator, pair: LabelledPair, size: Size) -> Frame:
    homography = pair.homography
    if homography is not None and rng.random() < 0.7:
        error = log_uniform(rng, 0.001, 0.018)
        homography = homography @ random_homography(rng, size_of(pair.before), 0, 1, error / 2, error)
    anchor = int(rng.integers(2))
    if homography is not None:
        anchor = anchored(homography, pair.before, pair.after, anchor).anchor
    return build_frame((pair.before, pair.after), homography, anchor, size)


def frame_targets(pair: LabelledPair, frame: Frame) -> dict[str, np.ndarray]:
    size = size_of(frame.mask)
    boxes = np.zeros((2, max(1, len(pair.changes)), 4))
    masks = np.full((2, size[1] // MASK_STRIDE, size[0] // MASK_STRIDE), np.nan, np.float32)
    for side, transform in enumerate(frame.transforms):
        objects = None
        if pair.masks is not None:
            objects = warp(pair.masks[side].astype(np.uint8) * 255, transform, size)
            masks[side] = cv2.resize(objects, size_of(masks[side]), interpolation=cv2.INTER_AREA) / 255
        for index, change in enumerate(pair.changes):
            if change.kind in KINDS_SHOWN[side]:
                box = (change.box_before, change.box_after)[side]
                boxes[side, index] = clip_boxes(project_boxes(box, transform), size)
                if pair.masks is not None and abs(transform[0, 1]) + abs(transform[1, 0]) > 0.02:
                    boxes[side, index] = turned_box(pair.masks[side], box, transform, size)
    flow, visibility = dense_targets(pair, frame)
    return {"boxes": boxes, "masks": masks, "flow": flow, "visibility": visibility}


def turned_box(mask: np.ndarray, box: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    """An object's box in a turned frame, from its pixels: the box's own corners would give too large a one."""
    left, top, right, bottom = box.round().astype(int)
    alone = np.zeros(mask.shape, np.uint8)
    alone[top:bottom, left:right] = mask[top:bottom, left:right] * 255
    return mask_box(warp(alone, transform, size) > 100)


def dense_targets(pair: LabelledPair, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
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
