"""Finds things that moved on their own: groups of keypoints whose motion no change of viewpoint explains."""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import bounds, project_boxes, project_points, resizing
from .keypoints import SIFT, View, matched_keypoints

MOST_GROUPS = 6
MIN_POINTS = 7
EVEN_ODDS_POINTS = 5  # a group of this many scores 0.5
FIT_TOLERANCE = 0.012  # of the longer side
# Of the longer side. Parallax seldom parts two things this far, unless one of them almost touches the lens.
MIN_DISAGREEMENT = 0.22
LEAST_SHIFT = 0.05  # of the longer side
BACKGROUND_SPREAD = 0.28  # the share of the view that a background's keypoints surround
BOX_MARGIN = 0.15  # of a box's sides, as keypoints lie inside an object


class Group(NamedTuple):
    """Keypoints that move together. Positions are in the views' grey images."""

    points: np.ndarray  # (2, n, 2)
    motion: np.ndarray  # 3x3, from the first view to the second

    def disagreement(self, motion: np.ndarray) -> float:
        """How many pixels the group lies from where `motion` would put it."""
        return float(np.median(np.linalg.norm(project_points(self.points[0], motion) - self.points[1], axis=-1)))

    def boxes(self) -> np.ndarray:
        tight = bounds(self.points)
        margins = BOX_MARGIN * (tight[:, 2:] - tight[:, :2]) + 4
        return tight + np.concatenate([-margins, margins], -1)


class Move(NamedTuple):
    """Each place is `(2, 4)`: its box in both views. The thing is at its old place in the first view."""

    score: float
    old_place: np.ndarray
    new_place: np.ndarray


def moved_things(source: View, target: View) -> list[Move]:
    """Things rearranged against a bare background, where alignment can only follow one of them.

    With a background that keypoints can follow, stray groups are mostly look-alikes, such as windows.
    """
    groups = motion_groups(source, target)
    if len(groups) < 2:
        return []
    longer_side, largest = max(target.size), groups[0]
    companions: list[Group] = []
    strays: list[Group] = []
    for group in groups:
        is_stray = group.disagreement(largest.motion) > MIN_DISAGREEMENT * longer_side
        (strays if is_stray else companions).append(group)
    hull = cv2.convexHull(np.concatenate([group.points[0] for group in companions]))
    if not strays or cv2.contourArea(hull) > BACKGROUND_SPREAD * np.prod(source.size):
        return []

    things = [largest]
    for group in strays:
        if all(group.disagreement(thing.motion) > LEAST_SHIFT * longer_side for thing in things):
            things.append(group)
    support = strays[0].points.shape[1]
    score = support / (support + EVEN_ODDS_POINTS)
    still = resizing(source.size, target.size)  # nothing shows that the camera moved
    return [as_move(thing, still, score) for thing in things if thing.disagreement(still) > LEAST_SHIFT * longer_side]


def as_move(thing: Group, camera: np.ndarray, score: float) -> Move:
    old, new = thing.boxes()
    old_place = np.stack([old, project_boxes(old, camera)])
    new_place = np.stack([project_boxes(new, np.linalg.inv(camera)), new])
    return Move(score, old_place, new_place)


def motion_groups(source: View, target: View) -> list[Group]:
    """The largest group first."""
    points = np.stack(matched_keypoints(source, target, SIFT)).astype(np.float32)
    tolerance = FIT_TOLERANCE * max(target.size)
    groups = []
    for _ in range(MOST_GROUPS):
        if points.shape[1] < MIN_POINTS:
            break
        affine, inliers = cv2.estimateAffinePartial2D(points[0], points[1], ransacReprojThreshold=tolerance)
        if affine is None:
            break
        is_member = inliers.ravel() > 0
        group = Group(points.compress(is_member, axis=1), np.vstack([affine, [0, 0, 1]]))
        distinct = min(len(np.unique(side // 3, axis=0)) for side in group.points)
        if distinct >= MIN_POINTS:
            groups.append(group)
        points = points.compress(~is_member, axis=1)
    return groups
