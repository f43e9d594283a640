"""The options that act after the model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..naming import DEFAULT_LABELER, Labeler
from .ignoring import IgnoredArea
from .pairing import Pairing, joint_pairing

MOST_LABELS = 1000


@dataclass
class PostprocessOptions:
    """
    Args:
        threshold: The lowest score to report. The checkpoint stores the default.
        min_overlap: Photos are not comparable unless this share of one is recognised in the other.
        ignore: Boxes or a mask on `before`; a change that lies mostly inside is left out.
        pairing: `PaperPairing(...)`, for the post-processing of the WACV 2025 paper.
        return_masks: Add `"masks"`: for each photo, a PIL image that is 255 where a change is.
        candidate_labels: Names of things. Each change gets the `label` that fits it best, or None.
        labeler: The Hub name or folder of the zero-shot image model that chooses the labels.
    """

    threshold: float | None = None
    min_overlap: float = 0.15
    ignore: IgnoredArea | None = None
    pairing: Pairing = joint_pairing
    return_masks: bool = False
    candidate_labels: Sequence[str] | None = None
    labeler: str | os.PathLike | Labeler = DEFAULT_LABELER

    def __post_init__(self) -> None:
        for name, value in ("threshold", self.threshold), ("min_overlap", self.min_overlap):
            if value is not None and not 0 <= value <= 1:
                raise ValueError(f"{name} must lie between 0 and 1, not {value}")
        if self.ignore is not None and not isinstance(self.ignore, IgnoredArea):
            self.ignore = IgnoredArea(self.ignore)
        if self.candidate_labels is not None:
            self.candidate_labels = parse_labels(self.candidate_labels)


def parse_labels(given: Sequence[str]) -> tuple[str, ...]:
    """From a list, or from one string with commas, as other zero-shot pipelines take them."""
    words = given.split(",") if isinstance(given, str) else list(given)
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f"candidate_labels must be words, not {given}")
    labels = tuple(dict.fromkeys(filter(None, (word.strip() for word in words))))
    if not 0 < len(labels) <= MOST_LABELS:
        raise ValueError(f"candidate_labels must hold from 1 to {MOST_LABELS} labels, not {len(labels)}")
    return labels
