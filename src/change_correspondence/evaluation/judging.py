"""Decides which predictions are right. A prediction is one box, or a pair of boxes that must both fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geometry import Size, box_iou, cell_centers

WRONG, IGNORED = -1, -2
PAPER_SIDE, PAPER_PADDING = 256, 2
IGNORE_SAMPLES = 20


class Judgement(NamedTuple):
    scores: np.ndarray
    found: np.ndarray  # for each prediction, the index of the truth it found, or WRONG or IGNORED
    truths: int
    misses: int
    was_compared: bool = True


@dataclass(frozen=True)
class Judge:
    """
    Args:
        min_iou: The overlap that makes a box right.
        paper: Follow the WACV 2025 paper and its code: IoU in a 256 px frame with boxes 2 px larger, a prediction
            tries only the truth it fits best, and a truth counts as missed only if no prediction touches it.
    """

    min_iou: float = 0.5
    paper: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.min_iou <= 1:
            raise ValueError(f"the IoU must lie above 0 and up to 1, not {self.min_iou}")

    def __call__(
        self,
        boxes: np.ndarray,
        scores: np.ndarray,
        truths: np.ndarray,
        ignore: Sequence[np.ndarray],
        sizes: Sequence[Size],
    ) -> Judgement:
        """`boxes` is `(n, views, 4)` and `truths` `(m, views, 4)`, NaN where unknown; the last two are by view."""
        fits = self.fits(boxes, truths, sizes)
        found, is_free = np.full(len(boxes), WRONG), np.ones(len(truths), bool)
        for index in np.argsort(-scores, kind="stable") if len(truths) else ():
            best = (fits[index] if self.paper else fits[index] * is_free).argmax()
            if is_free[best] and fits[index, best] >= self.min_iou:
                found[index], is_free[best] = best, False
        found[(found == WRONG) & is_ignored(boxes, ignore)] = IGNORED
        missed = ~fits.any(0) if self.paper else is_free
        return Judgement(scores, found, len(truths), int(missed.sum()))

    def fits(self, boxes: np.ndarray, truths: np.ndarray, sizes: Sequence[Size]) -> np.ndarray:
        """The `(n, m)` IoU in the view where it is worst."""
        if self.paper:
            scale = np.tile((PAPER_SIDE - 1) / np.subtract(sizes, 1), 2)
            boxes, truths = (x * scale + (0, 0, PAPER_PADDING, PAPER_PADDING) for x in (boxes, truths))
        return np.fmin.reduce(box_iou(boxes[:, None], truths), -1)


def is_ignored(boxes: np.ndarray, ignore: Sequence[np.ndarray]) -> np.ndarray:
    """Whether each prediction lies mostly inside the ignore boxes, in every view that has some."""
    grid, verdicts = cell_centers((IGNORE_SAMPLES, IGNORE_SAMPLES)).reshape(-1, 1, 2) / IGNORE_SAMPLES, []
    for view, regions in zip(boxes.transpose(1, 0, 2), ignore, strict=True):
        if len(regions):
            points = view[:, None, None, :2] + grid * (view[:, 2:] - view[:, :2])[:, None, None]
            verdicts.append(((regions[:, :2] <= points) & (points < regions[:, 2:])).all(-1).any(-1).mean(-1) > 0.5)
    return np.all(verdicts, 0) if verdicts else np.zeros(len(boxes), bool)
