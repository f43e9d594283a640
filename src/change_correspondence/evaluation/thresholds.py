"""Chooses a threshold: for a false-alarm rate on unchanged pairs, or for the best F1 on labelled ones."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import gammaincinv

from .judging import Judgement
from .metrics import average_precision
from .ranking import THRESHOLDS, false_changes, figures_at

CONFIDENCE = 0.95
F1_SMOOTHING = 6  # hundredths


def choose_threshold(judgements: Sequence[Judgement], start: float, rate: float, by_f1: bool) -> float:
    """The threshold for about `rate` false changes on an unchanged pair, or `by_f1` the best for the labels.

    It falls below `start` only on evidence: enough unchanged pairs that stay quiet, or labels that gain from it.
    """
    unchanged = [judgement for judgement in judgements if not judgement.truths]
    quiet = threshold_for_rate(unchanged, rate)
    if by_f1 and average_precision(judgements):
        return max(threshold_for_f1(judgements), min(start, quiet))
    if by_f1 or len(unchanged) < pairs_needed(rate):
        return max(start, quiet)
    return quiet


def threshold_for_rate(unchanged: Sequence[Judgement], rate: float) -> float:
    """The lowest threshold, in hundredths, that gives at most `rate` false changes a pair."""
    return float(next((x for x in THRESHOLDS if false_changes(unchanged, x) <= rate * len(unchanged) + 1e-9), 1))


def rate_upper_bound(false_count: int, pairs: int) -> float:
    """The highest Poisson rate that could well have given so few."""
    return float(gammaincinv(false_count + 1, CONFIDENCE) / pairs)


def pairs_needed(rate: float) -> int:
    """With fewer, even no false change at all would not show that the rate is met."""
    return math.ceil(rate_upper_bound(0, 1) / rate)


def threshold_for_f1(judgements: Sequence[Judgement]) -> float:
    """The middle of the best stretch, as the single best point of a few pairs is mostly luck."""
    curve = gaussian_filter1d([figures_at(judgements, x)["pair_f1"] for x in THRESHOLDS], F1_SMOOTHING, mode="constant")
    return float(np.median(THRESHOLDS[curve >= curve.max() - 0.005]).round(2))
