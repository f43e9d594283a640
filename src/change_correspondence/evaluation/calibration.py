"""Sets a checkpoint's threshold for a wanted rate of false alarms."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..data.schema import LabelledPair
from ..pipeline import ChangeCorrespondencePipeline
from .judging import Judgement
from .ranking import false_changes, figures_at, judge_ranked
from .thresholds import choose_threshold, pairs_needed, rate_upper_bound


@dataclass
class Calibration:
    old_threshold: float
    threshold: float
    rate: float
    unchanged: list[Judgement]
    changed: list[Judgement]

    def describe(self) -> str:
        """A table of both thresholds, and what the pairs could not show."""
        thresholds, pairs = (self.old_threshold, self.threshold), len(self.unchanged)
        counts = [false_changes(self.unchanged, threshold) for threshold in thresholds]
        rows = {
            "Threshold": thresholds,
            f"False changes a pair, of {pairs} unchanged": [count / pairs for count in counts],
            "  at most, with 95% confidence": [rate_upper_bound(count, pairs) for count in counts],
        }
        if self.changed:
            recalls = [figures_at(self.changed, threshold)["recall"] for threshold in thresholds]
            rows[f"Recall, on {len(self.changed)} changed pairs"] = recalls
        lines = [f"{'':44}{'Old':>8}{'New':>8}"]
        lines += [f"{title:44}{old:8.3f}{new:8.3f}" for title, (old, new) in rows.items()]
        if not self.changed:
            lines.append("To see what this costs in recall, give labelled pairs with --changed.")
        if pairs < (needed := pairs_needed(self.rate)):
            lines.append(
                f"{pairs} unchanged pairs are too few to tell whether {self.rate:g} is met: that takes {needed}."
                " So the threshold was not allowed to fall."
            )
        return "\n".join(lines)


def calibrate(
    pipe: ChangeCorrespondencePipeline,
    pairs: Iterable[LabelledPair],
    rate: float = 0.01,
    changed_pairs: Iterable[LabelledPair] = (),
) -> Calibration:
    """Give the pipeline's model the threshold at which the unchanged `pairs` have at most `rate` changes each.

    Pairs with changes only measure what that costs in recall.
    """
    judgements = judge_ranked(pipe, pairs)
    # A pair that could not be compared has no false changes, but shows nothing about the threshold.
    unchanged = [judgement for judgement in judgements if not judgement.truths and judgement.was_compared]
    if not unchanged:
        raise ValueError("there are no unchanged pairs to calibrate on, or none of them could be compared")
    changed = [judgement for judgement in judgements + judge_ranked(pipe, changed_pairs) if judgement.truths]
    old = pipe.threshold
    pipe.model.config.threshold = choose_threshold(unchanged, old, rate, by_f1=False)
    return Calibration(old, pipe.model.config.threshold, rate, unchanged, changed)
