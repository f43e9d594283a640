"""Turns each view's candidate objects into changes with a box in both views. Boxes are in the working frame."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..geometry import box_area, box_iou, shared_area

DUPLICATE_IOU = 0.45
PART_SHARE = 0.8
SAME_PLACE_IOU = 0.4
REPLACED_SCORE_RATIO = 0.6


class Candidate(NamedTuple):
    """An object that view `side` has and the other lacks, with its `place` in the other."""

    side: int
    score: float
    box: np.ndarray
    place: np.ndarray


class Change(NamedTuple):
    """`sources` is the candidate that gave each view its box; one candidate gives both unless it was replaced."""

    score: float
    kind: str
    sources: tuple[Candidate, Candidate]


def distinct(boxes: np.ndarray) -> list[int]:
    """The indices of those `(n, 4)` boxes, best first, that are neither a copy nor a part of a better one."""
    is_part = shared_area(boxes[:, None], boxes) > PART_SHARE * box_area(boxes)[:, None]
    repeats = is_part | (box_iou(boxes[:, None], boxes) > DUPLICATE_IOU)
    kept: list[int] = []
    for index in range(len(boxes)):
        if not repeats[index, kept].any():
            kept.append(index)
    return kept


def pair_candidates(before: list[Candidate], after: list[Candidate]) -> list[Change]:
    """Two objects in one place are one change. An object with no partner keeps its place in the other view."""
    partners = {}
    if before and after:
        (boxes, places), (other_boxes, other_places) = (
            (np.array([c.box for c in side]), np.array([c.place for c in side])) for side in (before, after)
        )
        fit = (box_iou(places[:, None], other_boxes) + box_iou(boxes[:, None], other_places)) / 2
        worth = (fit > SAME_PLACE_IOU) * fit * np.outer([c.score for c in before], [c.score for c in after])
        partners = {i: j for i, j in zip(*linear_sum_assignment(worth, maximize=True), strict=True) if worth[i, j]}

    changes = [merge(before[i], after[j]) for i, j in partners.items()]
    changes += [alone(candidate) for i, candidate in enumerate(before) if i not in partners]
    changes += [alone(candidate) for j, candidate in enumerate(after) if j not in partners.values()]
    return sorted(changes, key=lambda change: -change.score)


def alone(candidate: Candidate) -> Change:
    return Change(candidate.score, ("removed", "added")[candidate.side], (candidate, candidate))


def merge(before: Candidate, after: Candidate) -> Change:
    weaker, stronger = sorted((before, after), key=lambda candidate: candidate.score)
    if weaker.score < REPLACED_SCORE_RATIO * stronger.score:  # only an echo of the other view's object
        return alone(stronger)
    return Change(stronger.score, "replaced", (before, after))
