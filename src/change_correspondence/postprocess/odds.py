"""Raises the scores of doubtful changes where the rest of the pair makes them likelier."""

from dataclasses import replace

import numpy as np

from ..geometry import box_area
from ..preprocess.merging import CONFIDENT_SCORE
from ..result import Change

MOST_USUAL_CHANGES, MOST_AREA_RATIO = 12, 3
CERTAIN_SCORE, UNALIGNED_ODDS = 0.6, 1.6


def with_crowd_odds(changes: list[Change]) -> list[Change]:
    """A model learns that changes are rare. Where dozens are certain, a doubtful one of their size is likelier too."""
    areas = [box_area(change.boxes[0]) for change in changes if change.score >= CONFIDENT_SCORE]
    factor = len(areas) / MOST_USUAL_CHANGES
    if factor <= 1:
        return changes
    usual_area = np.median(areas)

    def is_alike(change: Change) -> bool:
        return bool(1 / MOST_AREA_RATIO < box_area(change.boxes[0]) / usual_area < MOST_AREA_RATIO)

    return [likelier(change, factor) if is_alike(change) else change for change in changes]


def with_unaligned_odds(changes: list[Change]) -> list[Change]:
    """Without a homography all scores are lower. One certain change shows that the model has matched the views."""
    if not any(change.score >= CERTAIN_SCORE for change in changes):
        return changes
    return [likelier(change, UNALIGNED_ODDS) for change in changes]


def likelier(change: Change, factor: float) -> Change:
    """With its odds multiplied by `factor`."""
    return replace(change, score=factor * change.score / (1 + (factor - 1) * change.score))
