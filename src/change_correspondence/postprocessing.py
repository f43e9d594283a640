"""From a model's candidates in the working frame to a verdict and changes in the photos' own pixels."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import cv2
import numpy as np

from .geometry import (
    Size,
    bounds,
    box_area,
    box_corners,
    clip_boxes,
    local_scale,
    project_points,
    resizing,
    size_of,
    translation,
    warp,
)
from .matching.fitting import overlaps
from .matching.pairing import Candidate, Change, distinct, pair_candidates

BOX_KEYS = ("xmin", "ymin", "xmax", "ymax")
LOWEST_SCORE = 0.01
OUTLINE_SAMPLES = 24
FLOW_NOISE_PIXELS = 6
# With a homography, this share of the common view must be recognised before "unchanged" is promised.
MIN_RECOGNISED = 0.7


class ReportedChange(TypedDict):
    score: float
    kind: str | None
    box_before: dict[str, int]
    box_after: dict[str, int]


class Result(TypedDict):
    verdict: Literal["changed", "unchanged", "not_comparable"]
    changes: list[ReportedChange]
    reason: str | None
    top_score: float
    min_size: int
    alignment: dict[str, Any]


@dataclass
class Prediction:
    """One pair's rows of the model's output, and of the processor's, as arrays."""

    boxes: np.ndarray
    scores: np.ndarray
    masks: np.ndarray
    flow: np.ndarray
    visibility: np.ndarray
    pixel_mask: np.ndarray
    homography: np.ndarray
    frame_transforms: np.ndarray
    photo_sizes: np.ndarray
    is_blank: np.ndarray

    @property
    def matrix(self) -> np.ndarray | None:
        return self.homography if np.isfinite(self.homography).all() else None

    def photo_size(self, side: int) -> Size:
        return int(self.photo_sizes[side, 0]), int(self.photo_sizes[side, 1])

    def sample(self, grid: np.ndarray, box: np.ndarray, samples: int) -> np.ndarray:
        """A square of values under `box` from a grid that spans the frame."""
        to_box = np.diag([*samples / (box[2:] - box[:2]), 1]) @ translation(*-box[:2])
        return warp(
            grid, to_box @ resizing(size_of(grid), size_of(self.pixel_mask)), (samples, samples), cv2.BORDER_REPLICATE
        )

    def candidates(self, side: int, lowest_score: float) -> list[Candidate]:
        boxes = clip_boxes(self.boxes[side], size_of(self.pixel_mask))
        usable = (self.scores[side] >= lowest_score) & (box_area(boxes) >= 1)
        boxes, scores = boxes[usable], self.scores[side][usable]
        return [Candidate(side, float(scores[i]), boxes[i], self.place(side, boxes[i])) for i in distinct(boxes)]

    def place(self, side: int, box: np.ndarray) -> np.ndarray:
        """Where the surroundings of `box` are in the other view."""
        shift = np.array([self.sample(axis, box, 3).mean() for axis in self.flow[side]])
        # The flow is coarse: it only corrects what is clearly more than its own error.
        return box + np.tile(shift * np.clip(np.linalg.norm(shift) / FLOW_NOISE_PIXELS - 1, 0, 1), 2)

    def outline(self, candidate: Candidate) -> np.ndarray:
        """Points that trace the object, in shares of its box. They give a tighter box than corners in a turned view."""
        mask = self.sample(self.masks[candidate.side], candidate.box, OUTLINE_SAMPLES)
        points = np.argwhere(mask >= 0.5 * mask.max())[:, ::-1]
        if np.ptp(points, axis=0).min() < OUTLINE_SAMPLES / 2:
            return box_corners(np.array([0.0, 0, 1, 1]))
        return (points - points.min(0)) / np.ptp(points, axis=0)

    def photo_box(self, candidate: Candidate, side: int) -> np.ndarray:
        """Whole pixels of photo `side`, with some area even at its edge."""
        box = candidate.box if side == candidate.side else candidate.place
        points = box[:2] + self.outline(candidate) * (box[2:] - box[:2])
        box = bounds(project_points(points, np.linalg.inv(self.frame_transforms[side]))).round()
        low = box[:2].clip(0, self.photo_sizes[side] - 1)
        return np.concatenate([low, box[2:].clip(low + 1, self.photo_sizes[side])]).astype(int)

    def recognised(self) -> np.ndarray:
        """For each view, the share of the frame's shared part that the model also finds in the other."""
        valid = cv2.resize(
            self.pixel_mask.astype(np.float32), size_of(self.visibility[0]), interpolation=cv2.INTER_AREA
        )
        return ((self.visibility > 0.5 * valid) * valid).sum((1, 2)) / max(valid.sum(), 1e-6)

    def pixels_of_before(self, working_pixels: float) -> float:
        return working_pixels * local_scale(
            np.linalg.inv(self.frame_transforms[0]), np.divide(size_of(self.pixel_mask), 2)
        )


def conclude(
    prediction: Prediction,
    threshold: float,
    min_overlap: float,
    smallest_change: float,
    min_size: float | None,
    ignored: np.ndarray | None,
) -> Result:
    """`smallest_change` is in working pixels; `min_size` and the `ignored` mask are in those of `before`."""
    found = pair_candidates(*(prediction.candidates(side, min(threshold, LOWEST_SCORE) or 1e-6) for side in (0, 1)))
    changes, top_score = [], 0.0
    for change in found:
        if change.score < threshold and top_score:
            break
        boxes = [prediction.photo_box(source, side) for side, source in enumerate(change.sources)]
        if is_wanted(boxes[0], min_size, ignored):
            top_score = max(top_score, change.score)
            if change.score >= threshold:
                changes.append(report(change, boxes))

    matrix, recognised = prediction.matrix, prediction.recognised()
    shared = (1, 1) if matrix is None else overlaps(matrix, prediction.photo_size(0), prediction.photo_size(1))
    overlap = recognised * shared
    reason = obstacle(prediction, overlap, min_overlap, bool(changes))
    return {
        "verdict": "not_comparable" if reason else "changed" if changes else "unchanged",
        "changes": [] if reason else changes,
        "reason": reason,
        "top_score": round(top_score, 4),
        "min_size": math.ceil(max(prediction.pixels_of_before(smallest_change), min_size or 0) - 1e-6),
        "alignment": {
            "matrix": None if matrix is None else matrix.tolist(),
            "overlap_before": round(float(overlap[0]), 3),
            "overlap_after": round(float(overlap[1]), 3),
        },
    }


def is_wanted(box: np.ndarray, min_size: float | None, ignored: np.ndarray | None) -> bool:
    if min_size and (box[2:] - box[:2]).max() < min_size:
        return False
    return ignored is None or ignored[box[1] : box[3], box[0] : box[2]].mean() <= 0.5


def report(change: Change, boxes: list[np.ndarray]) -> ReportedChange:
    before, after = (dict(zip(BOX_KEYS, box.tolist(), strict=True)) for box in boxes)
    return {"score": round(change.score, 4), "kind": change.kind, "box_before": before, "box_after": after}


def obstacle(prediction: Prediction, overlap: np.ndarray, min_overlap: float, has_changes: bool) -> str | None:
    """Why the photos cannot be compared, if they cannot."""
    blank = [name for name, is_blank in zip(("before", "after"), prediction.is_blank, strict=True) if is_blank]
    if blank and not (has_changes and overlap.max() > MIN_RECOGNISED):  # an object may be all there is on a bare wall
        subject = "Both photos are" if len(blank) == 2 else f"The {blank[0]} photo is"
        return f"{subject} blank: the lens may be covered, or the scene too dark or too bright."
    if overlap.max() < min_overlap:
        return f"The photos share too little: at most {overlap.max():.0%} of one was recognised in the other."
    needed = MIN_RECOGNISED if prediction.matrix is not None else 0.5
    if not has_changes and (share := prediction.recognised().max()) < needed:
        return f"Only {share:.0%} of the view was recognised in both photos; the rest is covered or different."
    return None
