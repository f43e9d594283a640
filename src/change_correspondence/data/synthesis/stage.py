"""Two views of a place, and the objects drawn into them."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ...geometry import (
    Size,
    bounds,
    box_area,
    clip_boxes,
    frame_box,
    inside,
    local_scale,
    mask_box,
    project_boxes,
    project_points,
    resize,
    resizing,
    size_of,
    translation,
    warp,
)
from ..schema import LabelledChange
from .randomness import blend

BEFORE, AFTER = 0, 1
MIN_LABEL_SIDE, MIN_LABEL_PIXELS = 3, 16
MIN_CONTRAST = 14  # mean grey levels; anything fainter would be a label that nobody can see


@dataclass
class Sprite:
    """An RGBA image as it lands in a view, cropped to `window`."""

    window: tuple[slice, slice]
    color: np.ndarray
    alpha: np.ndarray

    @classmethod
    def place(cls, cutout: np.ndarray, matrix: np.ndarray, size: Size, softness: float = 0) -> Sprite | None:
        """None if `matrix` puts the cutout outside the view."""
        source = size_of(cutout)
        box = project_boxes(frame_box(source), matrix)
        left, top, right, bottom = clip_boxes(box + np.array([-2, -2, 3, 3]), size).astype(int)
        if right - left < 4 or bottom - top < 4:
            return None
        factor = min(1, np.sqrt(box_area(box) / (source[0] * source[1])))
        shrunk = max(2, round(source[0] * factor)), max(2, round(source[1] * factor))
        cutout, window = resize(cutout, shrunk), (right - left, bottom - top)
        matrix = translation(-left, -top) @ matrix @ resizing(shrunk, source)
        alpha = warp(cutout[..., 3].astype(np.float32) / 255, matrix, window)
        if softness:
            alpha = cv2.GaussianBlur(alpha, (0, 0), softness)
        color = warp(cv2.cvtColor(cutout, cv2.COLOR_RGBA2RGB), matrix, window, cv2.BORDER_REPLICATE)
        return cls((slice(top, bottom), slice(left, right)), color, alpha)

    @property
    def solid(self) -> np.ndarray:
        return self.alpha > 0.4 * self.alpha.max()

    def draw(self, view: np.ndarray) -> None:
        view[self.window] = blend(view[self.window], self.color, self.alpha)


@dataclass
class Stage:
    """Two views of equal size.

    Args:
        origins: `(height, width, 2)` place in `before` of each pixel of `after`. It may lie outside, or be NaN.
        homography: From before to after, for the surface that objects stand on.
        parallax: How many pixels objects may stray from where `homography` puts them.
        alignable: Whether keypoints would find `homography`.
        ground: Where in `before` objects may stand; anywhere if None.
        is_mapped: Whether `origins` is known, and no mere guess.
    """

    views: list[np.ndarray]
    origins: np.ndarray
    homography: np.ndarray
    parallax: float = 0
    alignable: bool = True
    ground: np.ndarray | None = None
    is_mapped: bool = True
    # For each view, the number of the change whose object shows at a pixel; 0 for none.
    owners: np.ndarray = field(init=False)
    change_count: int = 0

    def __post_init__(self) -> None:
        self.owners = np.zeros((2, *self.origins.shape[:2]), np.uint8)

    @property
    def size(self) -> Size:
        return size_of(self.origins)

    def new_change(self) -> int:
        self.change_count += 1
        return self.change_count

    def draw(self, side: int, sprite: Sprite, change: int = 0) -> None:
        sprite.draw(self.views[side])
        self.owners[side][sprite.window][sprite.solid] = change

    def follow(self, sprite: Sprite, to_before: np.ndarray) -> None:
        """Record that the pixels of a sprite in `after` come from elsewhere than its background does."""
        rows, columns = np.nonzero(sprite.solid)
        rows, columns = rows + sprite.window[0].start, columns + sprite.window[1].start
        self.origins[rows, columns] = project_points(np.stack([columns, rows], -1) + 0.5, to_before)

    def labels(self) -> tuple[list[LabelledChange], tuple[np.ndarray, np.ndarray]]:
        """The changes and each view's mask of them. What only one view shows is no change."""
        changes, masks = [], np.zeros(self.owners.shape, bool)
        for number in range(1, self.change_count + 1):
            before, after = (self.shared_part(side, number, masks[side]) for side in (BEFORE, AFTER))
            if before and after:
                changes.append(LabelledChange("replaced", before[0], after[0]))
            elif before:
                changes.append(LabelledChange("removed", before[0], before[1]))
            elif after:
                changes.append(LabelledChange("added", after[1], after[0]))
        return changes, (masks[BEFORE], masks[AFTER])

    def change_masks(self, objects: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray | None, np.ndarray]:
        """Each view's objects with the other's laid over them. With parallax, that is known only for `after`."""
        before, after = (mask.view(np.uint8) for mask in objects)
        x, y = self.origins.astype(np.float32).transpose(2, 0, 1) - 0.5
        missing = cv2.remap(before, x, y, cv2.INTER_NEAREST)
        coming = None if self.parallax else warp(after, np.linalg.inv(self.homography), self.size)
        return None if coming is None else (before | coming) > 0, objects[AFTER] | (missing > 0)

    def shared_part(self, side: int, number: int, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """An object's box in its view and in the other, if enough of it is in both. Adds its pixels to `mask`."""
        owned = self.owners[side] == number
        left, top, right, bottom = mask_box(owned).astype(int)
        rows, columns = np.nonzero(owned[top:bottom, left:right])
        points = np.stack([columns + left, rows + top], -1) + 0.5
        across = np.linalg.inv(self.homography) if side else self.homography
        if self.alignable:
            there = project_points(points, across)
        else:  # the object stands up from the plane, so it follows its foot
            foot = np.array([(left + right) / 2, bottom - 0.1 * (bottom - top)])
            there = project_points(foot, across) + (points - foot) * local_scale(across, foot)
        shared = inside(there, self.size)
        if shared.sum() < max(MIN_LABEL_PIXELS, 0 if self.alignable else len(points) / 2):
            return None
        if self.alignable:  # otherwise nothing shows where the other view ends, so the object counts whole
            points = points[shared]
        margin = np.array([-0.5, -0.5, 0.5, 0.5])
        box = bounds(points) + margin
        if (box[2:] - box[:2]).min() < MIN_LABEL_SIDE:
            return None
        mask[points[:, 1].astype(int), points[:, 0].astype(int)] = True
        return box, clip_boxes(bounds(there[shared]) + margin, self.size)
