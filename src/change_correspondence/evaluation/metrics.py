"""Figures over many judgements. One that is undefined is None."""

from collections.abc import Sequence

import numpy as np

from .judging import IGNORED, WRONG, Judgement


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def precision_recall_f1(judgements: Sequence[Judgement]) -> tuple[float | None, float | None, float | None]:
    hits = sum(int((judgement.found >= 0).sum()) for judgement in judgements)
    wrong = sum(int((judgement.found == WRONG).sum()) for judgement in judgements)
    misses = sum(judgement.misses for judgement in judgements)
    if not any(judgement.truths for judgement in judgements):
        return None, None, None
    return ratio(hits, hits + wrong), ratio(hits, hits + misses), ratio(2 * hits, 2 * hits + wrong + misses)


def precision_recall_curve(judgements: Sequence[Judgement]) -> tuple[np.ndarray, np.ndarray]:
    """Precision and recall after each prediction of all the images, best first."""
    truths = sum(judgement.truths for judgement in judgements)
    if not truths:
        return np.zeros(0), np.zeros(0)
    scores, found = np.concatenate([j.scores for j in judgements]), np.concatenate([j.found for j in judgements])
    found = found[np.argsort(-scores, kind="stable")]
    hits = np.cumsum(found[found != IGNORED] >= 0)
    return hits / np.arange(1, len(hits) + 1), hits / truths


def average_precision(judgements: Sequence[Judgement]) -> float | None:
    """The area under the monotone envelope of the curve, at all points (PASCAL VOC 2010)."""
    if not any(judgement.truths for judgement in judgements):
        return None
    precision, recall = precision_recall_curve(judgements)
    return float(np.maximum.accumulate(precision[::-1])[::-1] @ np.diff(recall, prepend=0))
