"""The options that act before the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..matching.alignment import Matcher

BAD_MATRIX = "an alignment matrix must be an invertible 3x3 homography from before to after, not mirrored"


@dataclass
class PreprocessOptions:
    """
    Args:
        alignment: "auto", "fixed" for a camera that has not moved, or a 3x3 matrix from before to after.
        aligner: A keypoint matcher to align with. The pipeline also takes a transformers model's name or folder.
        min_size: The smallest change to report, in pixels of `before`. A small one raises the resolution.
    """

    alignment: str | np.ndarray | Sequence[Sequence[float]] = "auto"
    aligner: Matcher | None = None
    min_size: float | None = None

    def __post_init__(self) -> None:
        if self.min_size is not None and not self.min_size > 0:
            raise ValueError(f"min_size must be a positive number of pixels, not {self.min_size}")
        if not isinstance(self.alignment, str):
            self.alignment = np.asarray(self.alignment, float)
            if self.alignment.shape != (3, 3) or not np.isfinite(self.alignment).all():
                raise ValueError(BAD_MATRIX)
        elif self.alignment not in ("auto", "fixed"):
            raise ValueError(f'alignment must be "auto", "fixed" or a 3x3 matrix, not "{self.alignment}"')
