"""A photo prepared for matching, and the keypoints that two such views share."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import mean_side, resize, resizing, size_of

SEARCH_SIDES = (280, 380)
NEAREST_RATIO = 0.85


class Detector(NamedTuple):
    create: Callable[[], cv2.Feature2D]
    scale: float


ORB = Detector(partial(cv2.ORB.create, 500, fastThreshold=10), 1)
SIFT = Detector(partial(cv2.SIFT.create, 500, contrastThreshold=0.02), 0.6)  # it doubles an image before it starts


class View:
    """A photo in grey at the search size, with what has been computed from it."""

    def __init__(self, photo: np.ndarray) -> None:
        self.photo, source = photo, size_of(photo)
        side = mean_side(source)
        factor = min(1.25, np.clip(side, *SEARCH_SIDES) / side)
        self.size = max(32, round(source[0] * factor)), max(32, round(source[1] * factor))
        self.from_photo = resizing(source, self.size)
        self.grey = resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), self.size)
        self.found: dict[Detector, tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def detail(self) -> np.ndarray:
        """Local contrast, which light barely alters."""
        grey = self.grey.astype(np.float32)
        contrast = grey - cv2.blur(grey, (15, 15))
        return cv2.convertScaleAbs((contrast / (cv2.blur(np.abs(contrast), (15, 15)) + 4) * 50).clip(-128), beta=128)

    @cached_property
    def corners(self) -> np.ndarray:
        found = cv2.goodFeaturesToTrack(cv2.pyrDown(self.detail), 150, 0.05, 7)
        return np.zeros((0, 2), np.float32) if found is None else 2 * found[:, 0]

    @cached_property
    def equalised(self) -> np.ndarray:
        return cv2.createCLAHE(2, (4, 4)).apply(self.grey)

    def keypoints(self, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
        if detector not in self.found:
            size = round(self.size[0] * detector.scale), round(self.size[1] * detector.scale)
            found, descriptors = detector.create().detectAndCompute(resize(self.equalised, size), None)
            points = np.reshape([keypoint.pt for keypoint in found], (-1, 2))
            self.found[detector] = (points + 0.5) * self.size / size, descriptors
        return self.found[detector]


def matched_keypoints(source: View, target: View, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
    """The same `(n, 2)` points in each view. A keypoint that has two likely matches is left out."""
    with ThreadPoolExecutor(1) as pool:  # the detectors mostly use one core
        other = pool.submit(target.keypoints, detector)
        points, codes = source.keypoints(detector)
        other_points, other_codes = other.result()
    if min(len(points), len(other_points)) < 2:
        return points[:0], other_points[:0]
    nearest = cv2.BFMatcher(detector.create().defaultNorm()).knnMatch(codes, other_codes, 2)
    matches = [best for best, second in nearest if best.distance < NEAREST_RATIO * second.distance]
    return points[[match.queryIdx for match in matches]], other_points[[match.trainIdx for match in matches]]
