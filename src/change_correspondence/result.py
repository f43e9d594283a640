"""What the pipeline returns for a pair. It is made of plain dicts, so it can be saved as JSON."""

from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict, get_args

import numpy as np
from PIL import Image

from .geometry import Size, project_boxes, visible_box

Verdict = Literal["changed", "unchanged", "not_comparable"]
VERDICTS = get_args(Verdict)
SIDES = ("before", "after")
BOX_KEYS = ("xmin", "ymin", "xmax", "ymax")
OPPOSITE_KINDS = {"added": "removed", "removed": "added", "replaced": "replaced"}
# Why a pair is not comparable. `result["reason"]` says the same in a sentence.
Cause = Literal[
    "blank",
    "dark",
    "noise",
    "blurred",
    "mirrored",
    "too_little_shared",
    "unaligned",
    "disagreement",
    "nothing_to_compare",
    "gap",
]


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
    label: NotRequired[str | None]
    box_before: dict[str, int]
    box_after: dict[str, int]


class ReportedMove(TypedDict):
    score: float
    box_before: dict[str, int]
    box_after: dict[str, int]


class ReportedAlignment(TypedDict):
    matrix: list[list[float]] | None
    overlap_before: float
    overlap_after: float


class ReportedIgnore(TypedDict):
    share: float
    boxes: list[dict[str, int]]


class Result(TypedDict):
    verdict: Verdict
    changes: list[ReportedChange]
    moves: list[ReportedMove]
    cause: Cause | None
    reason: str | None
    top_score: float
    min_size: int
    alignment: ReportedAlignment
    ignored: NotRequired[ReportedIgnore]
    masks: NotRequired[dict[str, Image.Image]]


class Event(Result):
    time: float  # when it began, in seconds


def reported_boxes(result: Result) -> np.ndarray:
    """The `(changes, 2, 4)` boxes of a result."""
    pairs = [(change["box_before"], change["box_after"]) for change in result["changes"]]
    return np.array([[[box[key] for key in BOX_KEYS] for box in pair] for pair in pairs], float).reshape(-1, 2, 4)


def carried(box: dict[str, int], homography: np.ndarray, size: Size | None = None) -> dict[str, int]:
    """A reported box, mapped into another photo. With that photo's `size`, it is kept inside."""
    corners = project_boxes(np.array([box[key] for key in BOX_KEYS], float), homography).round()
    if size:
        corners = visible_box(corners, size)
    return dict(zip(BOX_KEYS, corners.astype(int).tolist(), strict=True))
