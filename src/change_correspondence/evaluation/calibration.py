"""Chooses a threshold from pairs in which nothing changed."""

import math
from collections.abc import Sequence

from ..data.schema import LabelledPair
from ..pipeline import ChangeCorrespondencePipeline

LOWEST_THRESHOLD = 0.05


def calibrated_threshold(pipe: ChangeCorrespondencePipeline, unchanged: Sequence[LabelledPair], rate: float) -> float:
    """The lowest threshold, in hundredths, that gives at most `rate` false changes a pair."""
    results = pipe(((pair.before, pair.after) for pair in unchanged), threshold=LOWEST_THRESHOLD)
    scores = sorted((change["score"] for result in results for change in result["changes"]), reverse=True)
    allowed = math.floor(rate * len(unchanged))
    return (math.floor(scores[allowed] * 100) + 1) / 100 if allowed < len(scores) else LOWEST_THRESHOLD
