"""Joins the changes that two methods found, so that each is reported once."""

from dataclasses import replace

import numpy as np

from ..geometry import box_area, box_iou, shared_area
from ..result import Change

CONFIDENT_SCORE, PLAUSIBLE_SCORE = 0.5, 0.25
SAME_BOX_IOU = 0.5
LOOSE_BOX_IOU = 0.06
EXPLAINED_SHARE = 0.2


def without_repeats(preferred: list[Change], others: list[Change]) -> list[Change]:
    """Both lists, best first. One of `others` that repeats a preferred change only lends it its score."""
    merged = list(preferred)
    scores = np.array([change.score for change in preferred])
    for other in others:
        is_repeat = repeated_by(other, preferred)
        if is_repeat.any():
            best = int(np.argmax(scores * is_repeat))
            merged[best] = replace(merged[best], score=max(merged[best].score, other.score))
        else:
            merged.append(other)
    return sorted(merged, key=lambda change: -change.score)


def repeated_by(other: Change, changes: list[Change]) -> np.ndarray:
    """Which of the changes are about the same thing as `other`."""
    boxes = np.reshape([change.boxes for change in changes], (-1, 2, 4))
    scores = np.array([change.score for change in changes])
    overlap = box_iou(boxes, other.boxes).mean(-1)
    covered = (shared_area(boxes, other.boxes) / box_area(other.boxes)).mean(-1)
    # Subtraction may see only a part of a thing, and a tuned model may have learned to draw loose boxes.
    surrounds = (covered > 0.8) & (overlap > LOOSE_BOX_IOU) & (scores >= PLAUSIBLE_SCORE)
    is_repeat = surrounds | (overlap > SAME_BOX_IOU)
    # It also joins an object to its shadow and to its neighbours.
    surely_covered = covered * (scores >= CONFIDENT_SCORE)
    if surely_covered.sum() > EXPLAINED_SHARE:
        is_repeat |= surely_covered == surely_covered.max()
    return is_repeat
