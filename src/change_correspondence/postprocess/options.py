"""The options that act after the model."""

from dataclasses import dataclass

from .ignoring import IgnoredArea
from .pairing import Pairing, joint_pairing


@dataclass
class PostprocessOptions:
    """
    Args:
        threshold: The lowest score to report. The checkpoint stores the default.
        min_overlap: Photos are not comparable unless this share of one is recognised in the other.
        ignore: Boxes or a mask on `before`; a change that lies mostly inside is left out.
        pairing: `PaperPairing(...)`, for the post-processing of the WACV 2025 paper.
        return_masks: Add `"masks"`: for each photo, a PIL image that is 255 where a change is.
    """

    threshold: float | None = None
    min_overlap: float = 0.15
    ignore: IgnoredArea | None = None
    pairing: Pairing = joint_pairing
    return_masks: bool = False

    def __post_init__(self) -> None:
        for name, value in ("threshold", self.threshold), ("min_overlap", self.min_overlap):
            if value is not None and not 0 <= value <= 1:
                raise ValueError(f"{name} must lie between 0 and 1, not {value}")
        if self.ignore is not None and not isinstance(self.ignore, IgnoredArea):
            self.ignore = IgnoredArea(self.ignore)
