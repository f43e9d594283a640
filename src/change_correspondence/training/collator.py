"""Labelled pairs as model inputs and targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from ..data.rows import Row, decode_row
from ..data.schema import LabelledPair
from ..data.synthesis.randomness import log_uniform
from ..data.synthesis.warps import random_homography
from ..geometry import (
    Size,
    box_area,
    clip_boxes,
    mask_box,
    mean_side,
    project_boxes,
    resizing,
    size_of,
    warp,
    working_shape,
)
from ..matching.alignment import Alignment, anchored
from ..models.configuration import DetectorConfig
from ..preprocess.framing import Frame, aligned_frame, model_inputs
from .architectures import architecture_of
from .preparation import prepared
from .variation import CROP_SIZE, random_crop, varied

STILL_RECOGNISED = 0.8  # alignment can take a still camera for one that moved a little
EVALUATED_BOXES = 128  # labels are padded to this many, as `Trainer` joins batches of one shape only
USUAL_SIDE = 288
MIN_IN_FRAME = 0.6  # of a box; a smaller part may show nothing of the change


class Collator:
    """For the transformers `Trainer`. It takes labelled pairs, or the rows of a `datasets` dataset.

    `Trainer` has one collator for training and evaluation. So a batch holds the whole pairs, always framed alike,
    and under `augmented` the relit crops that a model takes instead while it trains.
    """

    def __init__(self, config: DetectorConfig) -> None:
        self.config = config

    def __call__(self, rows: Sequence[LabelledPair | Row]) -> dict[str, Any]:
        config = self.config
        pairs = [prepared(config, row if isinstance(row, LabelledPair) else decode_row(row)) for row in rows]
        size = working_shape((1, 1), min(config.working_size, config.largest_whole_side))
        whole = collate(np.random.default_rng(0), config, pairs, size, EVALUATED_BOXES)
        rng = np.random.default_rng(int(torch.randint(2**62, ())))  # `Trainer` seeds torch's generator, and saves it
        return whole | {"augmented": collate(rng, config, [varied(config, rng, pair) for pair in pairs])}


def collate(
    rng: Generator,
    config: DetectorConfig,
    pairs: Sequence[LabelledPair],
    size: Size | None = None,
    least_boxes: int = 0,
) -> dict[str, Any]:
    """A batch. If the model aligns first, its frames use the labelled homography plus noise. They are whole pairs
    stretched to `size`, or without one, random crops at the working resolution.

    `labels` holds, with axes (batch, view, ...) and NaN for unknown: each change's `boxes` `(m, 4)`, padded with
    zeros; `has_object` `(m,)`, 1 in the view that shows it; the `ignored` boxes; and the architecture's dense targets.
    """
    most = max(1, least_boxes, *(len(pair.changes) for pair in pairs))
    most_ignored = max(least_boxes, *(len(boxes) for pair in pairs for boxes in pair.ignore))
    architecture = architecture_of(config)
    is_cropped = size is None and architecture.takes_any_size
    frames, targets = [], []
    for pair in pairs:
        photos, alignment = (pair.before, pair.after), noisy_alignment(rng, pair)
        if is_cropped:
            frame = aligned_frame(photos, alignment, CROP_SIZE, random_crop(rng, config, pair, alignment))
        else:
            frame = config.framing().frame(photos, alignment, size or CROP_SIZE)
        boxes, has_object = box_targets(pair, frame, most)
        is_spoilt = spoilt_by_crop(config, pair, frame, boxes) & is_cropped
        ignored = np.concatenate([boxes * is_spoilt, framed_ignore(pair, frame, most_ignored)], 1)
        box_labels = {"boxes": boxes * ~is_spoilt, "has_object": has_object, "ignored": ignored}
        frames.append(frame)
        targets.append(box_labels | architecture.dense_targets(pair, frame))
    labels = {name: torch.from_numpy(np.stack([target[name] for target in targets])).float() for name in targets[0]}
    is_still = [has_still_camera(pair) and rng.random() < STILL_RECOGNISED for pair in pairs]
    return model_inputs(frames) | {"is_still": torch.tensor(is_still), "labels": labels}


def has_still_camera(pair: LabelledPair) -> bool:
    same_view = resizing(size_of(pair.before), size_of(pair.after))
    return pair.homography is not None and np.allclose(pair.homography, same_view)


def noisy_alignment(rng: Generator, pair: LabelledPair) -> Alignment:
    homography = pair.homography
    if homography is not None and rng.random() < 0.7:
        # A share of the frame, which is a few working pixels however large the photos are.
        error = log_uniform(rng, 0.001, 0.018) * min(1, USUAL_SIDE / mean_side(size_of(pair.before)))
        homography = homography @ random_homography(rng, size_of(pair.before), 0, 1, error / 2, error)
    anchor = int(rng.integers(2))
    return Alignment(None, anchor) if homography is None else anchored(homography, pair.before, pair.after, anchor)


def box_targets(pair: LabelledPair, frame: Frame, count: int) -> tuple[np.ndarray, np.ndarray]:
    size, boxes, has_object = size_of(frame.mask), np.zeros((2, count, 4)), np.zeros((2, count))
    for side, transform in enumerate(frame.transforms):
        is_turned = abs(transform[0, 1]) + abs(transform[1, 0]) > 0.02
        for index, change in enumerate(pair.changes):
            if (box := change.boxes[side]) is None:
                continue
            has_object[side, index] = np.nan if change.kind is None else change.shows_object(side)
            if is_turned and change.shows_object(side) and pair.object_masks is not None:
                boxes[side, index] = turned_box(pair.object_masks[side], box, transform, size)
            else:
                boxes[side, index] = clip_boxes(project_boxes(box, transform), size)
    return boxes, has_object


def spoilt_by_crop(config: DetectorConfig, pair: LabelledPair, frame: Frame, boxes: np.ndarray) -> np.ndarray:
    """`(2, m, 1)`, true for the boxes that a crop cuts short or shows too small."""
    verdicts = np.zeros((*boxes.shape[:2], 1), bool)
    for side, transform in enumerate(frame.transforms):
        whole = project_boxes(pair.boxes[:, side], transform)
        is_cut = box_area(clip_boxes(whole, size_of(frame.mask))) < MIN_IN_FRAME * box_area(whole)
        verdicts[side, : len(whole), 0] = is_cut | ((whole[:, 2:] - whole[:, :2]).max(-1) < config.smallest_change / 2)
    return verdicts


def framed_ignore(pair: LabelledPair, frame: Frame, count: int) -> np.ndarray:
    """Each view ignores what either photo does, as the frames are aligned."""
    boxes = np.concatenate([project_boxes(*each) for each in zip(pair.ignore, frame.transforms, strict=True)])
    return np.stack([np.pad(boxes, ((0, 2 * count - len(boxes)), (0, 0)))] * 2)


def turned_box(mask: np.ndarray, box: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    """An object's box in a turned frame, from its pixels: the box's own corners would give too large a one."""
    left, top, right, bottom = box.round().astype(int)
    alone = np.zeros(mask.shape, np.uint8)
    alone[top:bottom, left:right] = mask[top:bottom, left:right] * 255
    return mask_box(warp(alone, transform, size) > 100)
