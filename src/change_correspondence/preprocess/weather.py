"""Finds streaks of rain, which are no change."""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import clip_boxes, fitted, mean_side, project_boxes, size_of
from .differences import aligned_views
from .loading import LoadedPair

SIDE = 480  # the views are compared at this many pixels squared
THINNER_THAN = np.ones((7, 7), np.uint8)
STREAK_LEVELS = 14
LEAST_STREAKS, LEAST_LENGTH = 25, 8
LEAST_PARALLEL = 0.85
MOST_LEFT = 0.3  # of a change's difference, once all that is thin is removed
LEAST_AGREEMENT = 0.3
MOST_MISMATCH = 6  # levels; views that fit worse have thin differences at every edge


class Rain(NamedTuple):
    from_before: np.ndarray  # 3x3, from the before photo to these two maps
    difference: np.ndarray
    broad: np.ndarray  # the difference without all that is thin

    def explains(self, box: np.ndarray) -> bool:
        """Whether little but streaks differs in a box on the before photo."""
        on_maps = clip_boxes(project_boxes(box, self.from_before), size_of(self.difference))
        left, top, right, bottom = on_maps.round().astype(int)
        window = np.s_[top:bottom, left:right]
        return bool(self.broad[window].sum() < MOST_LEFT * self.difference[window].sum())


def find_rain(photos: LoadedPair, homography: np.ndarray | None, agreement: float) -> Rain | None:
    """One thin line may be a scratch or a cable. Dozens that are parallel, in views that agree, are rain."""
    if homography is None or agreement < LEAST_AGREEMENT:
        return None
    size = fitted(photos[0].size, min(SIDE, mean_side(photos[0].size)))
    transforms, views, shared = aligned_views(photos, homography, size)
    first, second = (cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in views)
    second = cv2.convertScaleAbs(second, alpha=(cv2.mean(first)[0] + 1) / (cv2.mean(second)[0] + 1))
    difference = cv2.absdiff(first, second) * shared
    if np.quantile(difference[::4, ::4], 0.8) > MOST_MISMATCH:
        return None
    broad = cv2.morphologyEx(difference, cv2.MORPH_OPEN, THINNER_THAN)
    return Rain(transforms[0], difference, broad) if are_streaks(difference - broad > STREAK_LEVELS) else None


def are_streaks(mask: np.ndarray) -> bool:
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    directions = []
    for outline in outlines:
        _, (width, height), degrees = cv2.minAreaRect(outline)
        if max(width, height) >= LEAST_LENGTH:
            directions.append(np.radians(degrees + 90 * (height > width)))
    if len(directions) < LEAST_STREAKS:
        return False
    # A line points both ways, so its angle is doubled.
    direction = np.exp(2j * np.array(directions)).mean()
    is_falling = direction.real < 0  # lines of text lie flat
    return bool(abs(direction) > LEAST_PARALLEL and is_falling)
