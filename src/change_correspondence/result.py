"""What the pipeline returns for a pair. It is made of plain dicts, so it can be saved as JSON."""

from dataclasses import dataclass, replace
from typing import Literal, NotRequired, TypedDict, get_args

import numpy as np
from PIL import Image

from .geometry import box_area, box_iou, shared_area

Verdict = Literal["changed", "unchanged", "not_comparable"]
VERDICTS = get_args(Verdict)
SIDES = ("before", "after")
BOX_KEYS = ("xmin", "ymin", "xmax", "ymax")
SAME_BOX_IOU, CONFIDENT_SCORE, EXPLAINED_SHARE = 0.5, 0.5, 0.2
OPPOSITE_KINDS = {"added": "removed", "removed": "added", "replaced": "replaced"}
# Why a pair is not comparable. `result["reason"]` says the same in a sentence.
Cause = Literal["blank", "dark", "noise", "blurred", "mirrored", "too_little_shared", "unaligned", "disagreement"]


@dataclass(frozen=True)
class Change:
    """A change on its way to being reported, whatever found it."""

    score: float
    kind: str
    boxes: np.ndarray  # (2, 4) in the pixels of each photo

    def swapped(self) -> Change:
        """As it would be with the photos in the other order."""
        return Change(self.score, OPPOSITE_KINDS[self.kind], self.boxes[::-1])


class ReportedChange(TypedDict):
    score: float
    kind: str | None
    box_before: dict[str, int]
    box_after: dict[str, int]


class ReportedAlignment(TypedDict):
    matrix: list[list[float]] | None
    overlap_before: float
    overlap_after: float


class Result(TypedDict):
    verdict: Verdict
    changes: list[ReportedChange]
    cause: Cause | None
    reason: str | None
    top_score: float
    min_size: int
    alignment: ReportedAlignment
    masks: NotRequired[dict[str, Image.Image]]


def reported_boxes(result: Result) -> np.ndarray:
    """The `(changes, 2, 4)` boxes of a result."""
    pairs = [(change["box_before"], change["box_after"]) for change in result["changes"]]
    return np.array([[[box[key] for key in BOX_KEYS] for box in pair] for pair in pairs], float).reshape(-1, 2, 4)


def without_repeats(preferred: list[Change], others: list[Change]) -> list[Change]:
    """Both lists, best first. One of `others` that repeats a preferred change only lends it its score."""
    merged = list(preferred)
    boxes = np.reshape([change.boxes for change in preferred], (-1, 2, 4))
    scores = np.array([change.score for change in preferred])
    for other in others:
        is_repeat = box_iou(boxes, other.boxes).mean(-1) > SAME_BOX_IOU
        # Subtraction joins an object to its shadow and its neighbours, or sees only a part of it.
        covered = (shared_area(boxes, other.boxes) / box_area(other.boxes)).mean(-1) * (scores >= CONFIDENT_SCORE)
        if covered.sum() > EXPLAINED_SHARE:
            is_repeat |= covered == covered.max()
        if is_repeat.any():
            best = int(np.argmax(scores * is_repeat))
            merged[best] = replace(merged[best], score=max(merged[best].score, other.score))
        else:
            merged.append(other)
    return sorted(merged, key=lambda change: -change.score)
