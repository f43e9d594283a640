"""Labelled pairs as model inputs and targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from ..data.schema import LabelledPair
from ..data.synthesis.randomness import log_uniform
from ..data.synthesis.warps import random_homography
from ..framing import Frame, build_frame, model_inputs
from ..geometry import Size, clip_boxes, mask_box, project_boxes, size_of, warp
from ..matching.alignment import Alignment, anchored
from ..models.configuration import DetectorConfig
from .dense_targets import dense_targets

KINDS_SHOWN = (("removed", "replaced", None), ("added", "replaced", None))  # by the view that has the object


def collate(rng: Generator, config: DetectorConfig, pairs: Sequence[LabelledPair], size: Size) -> dict[str, Any]:
    """A batch. If the model aligns first, its frames have `size` and use the labelled homography plus noise.

    `labels` holds, with axes (batch, view, ...) and NaN for unknown: each change's `boxes` `(m, 4)`, padded with
    zeros; `has_object` `(m,)`, 1 in the view that shows it; and what `dense_targets` gives.
    """
    frames = [build_frame(config, (pair.before, pair.after), noisy_alignment(rng, pair), size) for pair in pairs]
    most = max(1, *(len(pair.changes) for pair in pairs))
    targets = [
        box_targets(pair, frame, most) | dense_targets(config, pair, frame)
        for pair, frame in zip(pairs, frames, strict=True)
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
            if is_turned and has_object[side, index] and pair.object_masks is not None:
                boxes[side, index] = turned_box(pair.object_masks[side], box, transform, size)
            else:
                boxes[side, index] = clip_boxes(project_boxes(box, transform), size)
    return {"boxes": boxes, "has_object": has_object}


def turned_box(mask: np.ndarray, box: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    """An object's box in a turned frame, from its pixels: the box's own corners would give too large a one."""
    left, top, right, bottom = box.round().astype(int)
    alone = np.zeros(mask.shape, np.uint8)
    alone[top:bottom, left:right] = mask[top:bottom, left:right] * 255
    return mask_box(warp(alone, transform, size) > 100)
