"""The one form that labelled pairs take in memory. `rows` reads and writes it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ..geometry import bounds

KINDS = ("added", "removed", "replaced", None)


@dataclass
class LabelledChange:
    """A true change, with xyxy pixel boxes. None is unknown.

    Args:
        outline: The `(n, 2)` convex hull of the change in `before`, from which tight boxes follow under rotation.
    """

    kind: str | None
    box_before: np.ndarray | None
    box_after: np.ndarray | None
    outline: np.ndarray | None = None

    @classmethod
    def around(cls, kind: str, points: np.ndarray) -> LabelledChange:
        """A change that covers the same `(n, 2)` points in both photos."""
        outline = cv2.convexHull(points.astype(np.float32)).reshape(-1, 2).astype(float)
        return cls(kind, bounds(outline), bounds(outline), outline)

    def shows_object(self, side: int) -> bool | None:
        """Whether that photo has the object rather than its empty place."""
        return None if self.kind is None else self.kind != ("added", "removed")[side]

    @property
    def boxes(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        return self.box_before, self.box_after


@dataclass
class LabelledPair:
    """Two uint8 RGB photos and what is known about them.

    Args:
        homography: Before to after. None if it is unknown or none describes the two views.
        flow: `(height, width, 2)` offset from each pixel of `after` to its place in `before`; NaN if it has none.
        object_masks: For each photo, the pixels of the objects that it has and the other lacks.
        masks: For each photo, every changed pixel: its own objects, and the places of the other's. None if unknown.
        ignore: For each photo, `(n, 4)` boxes in which a wrong answer is not counted.
        source: The photo that a synthetic pair was made from.
    """

    before: np.ndarray
    after: np.ndarray
    changes: list[LabelledChange] = field(default_factory=list)
    homography: np.ndarray | None = None
    flow: np.ndarray | None = None
    object_masks: tuple[np.ndarray, np.ndarray] | None = None
    masks: tuple[np.ndarray | None, np.ndarray | None] = (None, None)
    ignore: tuple[np.ndarray, np.ndarray] = field(default_factory=lambda: (np.zeros((0, 4)), np.zeros((0, 4))))
    id: str = ""
    scene: str = ""
    source: str = ""

    @property
    def boxes(self) -> np.ndarray:
        """The `(changes, 2, 4)` true boxes, NaN where unknown."""
        rows = [[np.full(4, np.nan) if box is None else box for box in change.boxes] for change in self.changes]
        return np.array(rows, float).reshape(-1, 2, 4)
