"""The one form that labelled pairs take."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class LabelledChange:
    """A true change, with xyxy pixel boxes. `kind` is "added", "removed", "replaced", or None if unknown."""

    kind: str | None
    box_before: np.ndarray
    box_after: np.ndarray


@dataclass
class LabelledPair:
    """Two uint8 RGB photos and what is known about them.

    Args:
        homography: Before to after. None if no homography describes the two views.
        flow: `(height, width, 2)` offset from each pixel of `after` to its place in `before`; NaN if it has none.
        masks: For each photo, the pixels of the objects that it has and the other lacks.
    """

    before: np.ndarray
    after: np.ndarray
    changes: list[LabelledChange] = field(default_factory=list)
    homography: np.ndarray | None = None
    flow: np.ndarray | None = None
    masks: tuple[np.ndarray, np.ndarray] | None = None
