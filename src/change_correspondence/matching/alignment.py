"""Finds the homography between two photos, trying the cheapest method first. It needs no weights."""

import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import box_corners, coverage, frame_box, project_points, resizing, size_of, warp
from .fitting import Fit, fit_homography, is_plausible, overlaps
from .keypoints import ORB, SIFT, View, matched_keypoints

STILL_PIXELS = 0.6
MIN_STILL_AGREEMENT = 0.5
MIN_MIRROR_AGREEMENT, MIRROR_MARGIN = 0.75, 0.1
# Takes two RGB photos, and gives the same `(n, 2)` points in each.
Matcher = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Alignment(NamedTuple):
    """`homography` maps before to after, and is None if no homography fits. `anchor` is the photo to compare in.

    `support` is the share of the view that is known to follow the homography. A small one may be a single object.
    """

    homography: np.ndarray | None
    anchor: int
    support: float = 1


def align(before: np.ndarray, after: np.ndarray, matcher: Matcher | None = None) -> Alignment:
    """Swapping the photos gives the inverse matrix and the other anchor. A `matcher` replaces our own keypoints."""
    return align_views((View(before), View(after)), matcher)


def align_views(views: tuple[View, View], matcher: Matcher | None) -> Alignment:
    # Robust fitting is not symmetric, so the pixels choose the order, not the caller.
    first = int(zlib.crc32(views[0].grey.data) > zlib.crc32(views[1].grey.data))
    source, target = views[first], views[1 - first]
    fit = search(source, target, matcher)
    if fit is None:
        return Alignment(None, first, support=0)
    matrix = np.linalg.inv(target.from_photo) @ fit.matrix @ source.from_photo
    alignment = anchored(np.linalg.inv(matrix) if first else matrix, views[0].photo, views[1].photo, first)
    return alignment._replace(support=fit.spread)


def anchored(matrix: np.ndarray, before: np.ndarray, after: np.ndarray, preferred: int = 0) -> Alignment:
    """Compare in the photo that is more fully shared, which wastes the fewest pixels."""
    shares = overlaps(matrix, size_of(before), size_of(after))
    return Alignment(
        matrix / matrix[2, 2], 1 - preferred if shares[1 - preferred] > shares[preferred] + 0.01 else preferred
    )


def search(source: View, target: View, matcher: Matcher | None) -> Fit | None:
    same_view = resizing(source.size, target.size)
    tracked = None if matcher else track(source, target, same_view)
    if tracked and tracked.inliers > 0.5 * len(source.corners) and tracked.spread > 0.25:
        corners = box_corners(frame_box(source.size))
        drift = np.abs(project_points(corners, tracked.matrix) - project_points(corners, same_view)).mean()
        return tracked._replace(matrix=same_view) if drift < STILL_PIXELS else tracked

    fits = [tracked] if tracked else []
    for points in matched_points(source, target, matcher):
        if fit := fit_homography(points, (source.size, target.size), 3):
            improved = track(source, target, fit.matrix)
            fits.append(improved if improved and improved.spread > 0.7 * fit.spread else fit)
            if max(fit.inliers, fits[-1].inliers) >= 30 and fits[-1].spread > 0.25:
                break
    # A fit may have followed one moved object, so it has to explain the whole picture better than no motion does.
    still = Fit(same_view, inliers=0, spread=0)
    choices = [still, *(fit for fit in fits if fit.spread > 0.06)]
    agreements = [agreement(source, target, fit.matrix) for fit in choices]
    best = choices[np.argmax(agreements)]
    return None if best is still and agreements[0] < MIN_STILL_AGREEMENT else best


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


def refined(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The small homography that is left between two RGB views of one size that are nearly aligned."""
    own, other = (cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in (source, target))
    other = cv2.convertScaleAbs(other, alpha=(cv2.mean(own)[0] + 1) / (cv2.mean(other)[0] + 1))
    corners = cv2.goodFeaturesToTrack(cv2.pyrDown(cv2.pyrDown(own)), 200, 0.02, max(own.shape) / 100)
    if corners is None:
        return np.eye(3)
    starts = 4 * corners[:, 0]
    ends, found, _ = cv2.calcOpticalFlowPyrLK(own, other, starts, starts.copy(), maxLevel=1)
    kept = found.ravel() > 0
    fit = fit_homography((starts[kept] + 0.5, ends[kept] + 0.5), (size_of(own), size_of(own)), 1)
    return np.eye(3) if fit is None or fit.spread < 0.15 else fit.matrix


def is_mirror_image(source: View, target: View, direct_agreement: float) -> bool:
    """Whether the views agree clearly better when one is mirrored. A symmetrical place agrees either way."""
    if direct_agreement > 1 - MIRROR_MARGIN:
        return False
    mirrored = View(cv2.flip(cv2.cvtColor(target.grey, cv2.COLOR_GRAY2RGB), 1))
    matrices = [resizing(source.size, mirrored.size)]
    if direct_agreement < MIN_STILL_AGREEMENT:
        fit = fit_homography(matched_keypoints(source, mirrored, ORB), (source.size, mirrored.size), 3)
        matrices += [fit.matrix] if fit and fit.spread > 0.2 else []
    best = max(agreement(source, mirrored, matrix) for matrix in matrices)
    return best > max(MIN_MIRROR_AGREEMENT, direct_agreement + MIRROR_MARGIN)


def matched_points(source: View, target: View, matcher: Matcher | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Matches from one method after another, the cheapest first."""
    if matcher:
        points, other_points = matcher(source.photo, target.photo)
        yield project_points(points, source.from_photo), project_points(other_points, target.from_photo)
        return
    for detector in ORB, SIFT:
        yield matched_keypoints(source, target, detector)


def agreement(source: View, target: View, matrix: np.ndarray) -> float:
    """How well the views' brightness correlates under `matrix`, discounted where they share little."""
    inverse = np.linalg.inv(matrix)
    shared = coverage(target.size, inverse, source.size)[::4, ::4]
    layers = source.grey, warp(target.grey, inverse, source.size, cv2.BORDER_REPLICATE)
    smooth = [cv2.blur(layer, (5, 5))[::4, ::4].astype(np.float32) for layer in layers]
    own, other = ((layer - cv2.blur(layer, (15, 15)))[shared] for layer in smooth)
    correlation = own @ other / (np.linalg.norm(own) * np.linalg.norm(other) + 1e-6)
    return float(correlation * max(overlaps(matrix, source.size, target.size)) ** 0.5)
