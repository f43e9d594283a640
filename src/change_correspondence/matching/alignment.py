"""Finds the homography between two photos, trying the cheapest method first. It needs no weights."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import box_corners, coverage, frame_box, project_points, resize, resizing, size_of, warp
from .fitting import MIN_INLIERS, Fit, fit_homography, is_plausible, overlaps

SEARCH_SIDES = (280, 380)
STILL_PIXELS = 0.6
MIN_STILL_AGREEMENT = 0.5
# Takes two RGB photos, and gives the same `(n, 2)` points in each.
Matcher = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Detector(NamedTuple):
    create: Callable[[], cv2.Feature2D]
    scale: float


DETECTORS = (
    Detector(lambda: cv2.ORB.create(500, fastThreshold=10), 1),
    Detector(lambda: cv2.SIFT.create(500, contrastThreshold=0.02), 0.6),  # it doubles an image before it starts
)


class Alignment(NamedTuple):
    """`matrix` maps before to after, and is None if no homography fits. `anchor` is the photo to compare in."""

    matrix: np.ndarray | None
    anchor: int


class View:
    """A photo in grey at the search size, with what has been computed from it."""

    def __init__(self, photo: np.ndarray) -> None:
        self.photo, source = photo, size_of(photo)
        side = np.sqrt(source[0] * source[1])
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


def align(before: np.ndarray, after: np.ndarray, matcher: Matcher | None = None) -> Alignment:
    """Swapping the photos gives the inverse matrix and the other anchor. A `matcher` replaces our own keypoints."""
    return align_views((View(before), View(after)), matcher)


def align_views(views: tuple[View, View], matcher: Matcher | None) -> Alignment:
    # Robust fitting is not symmetric, so the pixels choose the order, not the caller.
    first = int(zlib.crc32(views[0].grey.data) > zlib.crc32(views[1].grey.data))
    source, target = views[first], views[1 - first]
    matrix = search(source, target, matcher)
    if matrix is None:
        return Alignment(None, first)
    matrix = np.linalg.inv(target.from_photo) @ matrix @ source.from_photo
    return anchored(np.linalg.inv(matrix) if first else matrix, views[0].photo, views[1].photo, first)


def anchored(matrix: np.ndarray, before: np.ndarray, after: np.ndarray, preferred: int = 0) -> Alignment:
    """Compare in the photo that is more fully shared, which wastes the fewest pixels."""
    shares = overlaps(matrix, size_of(before), size_of(after))
    return Alignment(
        matrix / matrix[2, 2], 1 - preferred if shares[1 - preferred] > shares[preferred] + 0.01 else preferred
    )


def search(source: View, target: View, matcher: Matcher | None) -> np.ndarray | None:
    same_view = resizing(source.size, target.size)
    tracked = None if matcher else track(source, target, same_view)
    if tracked and tracked.inliers > 0.5 * len(source.corners) and tracked.spread > 0.25:
        corners = box_corners(frame_box(source.size))
        drift = np.abs(project_points(corners, tracked.matrix) - project_points(corners, same_view)).mean()
        return same_view if drift < STILL_PIXELS else tracked.matrix

    fits = [tracked] if tracked else []
    for points in matched_points(source, target, matcher):
        if fit := fit_homography(points, (source.size, target.size), 3):
            refined = track(source, target, fit.matrix)
            fits.append(refined if refined and refined.spread > 0.7 * fit.spread else fit)
            if max(fit.inliers, fits[-1].inliers) >= 30 and fits[-1].spread > 0.25:
                break
    # A fit may have followed one moved object, so it has to explain the whole picture better than no motion does.
    best = max(
        [same_view, *(fit.matrix for fit in fits if fit.spread > 0.06)], key=lambda m: agreement(source, target, m)
    )
    return None if best is same_view and agreement(source, target, same_view) < MIN_STILL_AGREEMENT else best


def track(source: View, target: View, guess: np.ndarray) -> Fit | None:
    """Improve a guess that is right to some pixels, by following corners."""
    starts = source.corners
    if not len(starts):
        return None
    warped = warp(target.detail, np.linalg.inv(guess), source.size, cv2.BORDER_REPLICATE)
    ends, found, errors = cv2.calcOpticalFlowPyrLK(
        source.detail, warped, starts, starts.copy(), winSize=(13, 13), maxLevel=2
    )
    kept = (found.ravel() > 0) & (errors.ravel() < 25)
    fit = fit_homography((starts[kept] + 0.5, ends[kept] + 0.5), (source.size, source.size), 1.5)
    if fit is None or not is_plausible(guess @ fit.matrix, source.size, target.size):
        return None
    return fit._replace(matrix=guess @ fit.matrix)


def matched_points(source: View, target: View, matcher: Matcher | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Matches from one method after another, the cheapest first."""
    if matcher:
        points, other_points = matcher(source.photo, target.photo)
        yield project_points(points, source.from_photo), project_points(other_points, target.from_photo)
        return
    for detector in DETECTORS:
        with ThreadPoolExecutor(1) as pool:  # the detectors mostly use one core
            other = pool.submit(target.keypoints, detector)
            (points, codes), (other_points, other_codes) = source.keypoints(detector), other.result()
        if min(len(points), len(other_points)) >= MIN_INLIERS:
            nearest = cv2.BFMatcher(detector.create().defaultNorm()).knnMatch(codes, other_codes, 2)
            matches = [best for best, second in nearest if best.distance < 0.85 * second.distance]
            yield points[[match.queryIdx for match in matches]], other_points[[match.trainIdx for match in matches]]


def agreement(source: View, target: View, matrix: np.ndarray) -> float:
    """How well the views' brightness correlates under `matrix`, discounted where they share little."""
    inverse = np.linalg.inv(matrix)
    shared = coverage(target.size, inverse, source.size)[::4, ::4]
    layers = source.grey, warp(target.grey, inverse, source.size, cv2.BORDER_REPLICATE)
    smooth = [cv2.blur(layer, (5, 5))[::4, ::4].astype(np.float32) for layer in layers]
    own, other = ((layer - cv2.blur(layer, (15, 15)))[shared] for layer in smooth)
    correlation = own @ other / (np.linalg.norm(own) * np.linalg.norm(other) + 1e-6)
    return float(correlation * max(overlaps(matrix, source.size, target.size)) ** 0.5)
