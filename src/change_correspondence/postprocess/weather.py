"""Leaves out the changes that are only streaks of rain."""

import cv2
import numpy as np

from ..geometry import clip_boxes, fitted, mean_side, project_boxes, size_of
from ..preprocess.differences import aligned_views
from ..preprocess.pair import PreparedPair
from ..result import Change

SIDE = 480  # the views are compared at this many pixels squared
THINNER_THAN = np.ones((7, 7), np.uint8)
STREAK_LEVELS = 14
LEAST_STREAKS, LEAST_LENGTH = 25, 8
LEAST_PARALLEL = 0.85
MOST_LEFT = 0.3  # of a change's difference, once all that is thin is removed
LEAST_AGREEMENT = 0.3
MOST_MISMATCH = 6  # levels; views that fit worse have thin differences at every edge


def without_rain(changes: list[Change], pair: PreparedPair) -> list[Change]:
    """One thin line may be a scratch or a cable. Dozens that are parallel, in views that agree, are rain."""
    homography = pair.geometry.homography
    if not changes or homography is None or pair.evidence.agreement < LEAST_AGREEMENT:
        return changes
    photo_size = pair.geometry.photo_sizes[0]
    size = fitted(photo_size, min(SIDE, mean_side(photo_size)))
    transforms, views, shared = aligned_views(pair.photos, homography, size)
    first, second = (cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in views)
    second = cv2.convertScaleAbs(second, alpha=(cv2.mean(first)[0] + 1) / (cv2.mean(second)[0] + 1))
    difference = cv2.absdiff(first, second) * shared
    broad = cv2.morphologyEx(difference, cv2.MORPH_OPEN, THINNER_THAN)
    if np.quantile(difference[::4, ::4], 0.8) > MOST_MISMATCH or not are_streaks(difference - broad > STREAK_LEVELS):
        return changes

    def is_streak(change: Change) -> bool:
        box = clip_boxes(project_boxes(change.boxes[0], transforms[0]), size_of(first))
        left, top, right, bottom = box.round().astype(int)
        window = np.s_[top:bottom, left:right]
        return bool(broad[window].sum() < MOST_LEFT * difference[window].sum())

    return [change for change in changes if not is_streak(change)]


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
