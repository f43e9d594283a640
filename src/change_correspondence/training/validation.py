"""Scores a model on held-out pairs, which the processes share between them."""

from collections.abc import Sequence

from accelerate import PartialState
from accelerate.utils import gather_object
from transformers import PreTrainedModel

from ..data.schema import LabelledPair
from ..evaluation.judging import Judgement
from ..evaluation.metrics import average_precision
from ..evaluation.ranking import false_changes, figures_at, judge_ranked
from ..evaluation.thresholds import choose_threshold
from ..pipeline import ChangeCorrespondencePipeline
from .state import Figures

FALSE_CHANGE_RATE = 0.05  # on an unchanged pair
LEAST_GAIN = 0.1  # in pair F1
DOUBT = 0.7  # of the threshold; on unchanged pairs, near misses count against a model too


class Validation:
    """`start` is the threshold before training."""

    def __init__(self, pairs: Sequence[LabelledPair], start: float) -> None:
        self.pairs, self.start = pairs, start

    def judge(self, model: PreTrainedModel) -> list[Judgement]:
        processes = PartialState()
        # With several processes, transformers takes the device from the model.
        pipe = ChangeCorrespondencePipeline(model.to(processes.device), device=processes.device)
        own = (self.pairs[index] for index in range(processes.process_index, len(self.pairs), processes.num_processes))
        return gather_object(judge_ranked(pipe, own))

    def at_own_threshold(self, model: PreTrainedModel) -> Figures:
        return scored(self.judge(model), model.config.threshold)

    def recalibrated(self, model: PreTrainedModel) -> Figures:
        judgements = self.judge(model)
        kept = scored(judgements, self.start)
        moved = scored(judgements, choose_threshold(judgements, self.start, FALSE_CHANGE_RATE, by_f1=True))
        # A few pairs choose a threshold mostly by luck, so another has to be clearly better.
        return moved if moved.get("pair_f1", 0) > kept.get("pair_f1", 0) + LEAST_GAIN else kept


def scored(judgements: Sequence[Judgement], threshold: float) -> Figures:
    figures = figures_at(judgements, threshold)
    if (area := average_precision(judgements)) is None:
        return figures | {"quality": -false_changes(judgements, DOUBT * threshold) / len(judgements)}
    one_change = 1 / sum(judgement.truths for judgement in judgements)
    return figures | {"pair_ap": area, "quality": (area + figures["pair_f1"]) / 2, "noise": min(0.03, one_change)}
