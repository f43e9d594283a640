"""A pipeline's changes at a low threshold, judged once, from which the figures at any threshold follow."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..data.schema import LabelledPair
from ..geometry import size_of
from ..pipeline import ChangeCorrespondencePipeline
from .judging import WRONG, Judge, Judgement
from .metrics import precision_recall_f1
from .stages import of_result

THRESHOLDS = np.arange(10, 101) / 100


def judge_ranked(pipe: ChangeCorrespondencePipeline, pairs: Iterable[LabelledPair]) -> list[Judgement]:
    judgements = []
    for pair in pairs:
        result = pipe((pair.before, pair.after), threshold=min(THRESHOLDS[0], pipe.threshold))
        found = of_result(result).pairs
        assert found is not None
        judgement = Judge()(*found, pair.boxes, pair.ignore, (size_of(pair.before), size_of(pair.after)))
        judgements.append(judgement._replace(was_compared=result["verdict"] != "not_comparable"))
    return judgements


def at_threshold(judgements: Sequence[Judgement], threshold: float) -> list[Judgement]:
    """Better changes chose their truths first, so dropping the others leaves their verdicts as they are."""
    kept = [(x.scores[x.scores >= threshold], x.found[x.scores >= threshold], x.truths) for x in judgements]
    return [Judgement(scores, found, truths, truths - int((found >= 0).sum())) for scores, found, truths in kept]


def false_changes(judgements: Sequence[Judgement], threshold: float) -> int:
    return sum(int(((judgement.found == WRONG) & (judgement.scores >= threshold)).sum()) for judgement in judgements)


def figures_at(judgements: Sequence[Judgement], threshold: float) -> dict[str, float]:
    """Those that the pairs define."""
    precision, recall, f1 = precision_recall_f1(at_threshold(judgements, threshold))
    figures = {"threshold": threshold, "pair_f1": f1, "precision": precision, "recall": recall}
    figures["wrong_changes_per_pair"] = false_changes(judgements, threshold) / len(judgements)
    return {name: float(value) for name, value in figures.items() if value is not None}
