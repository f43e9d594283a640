"""Robust homographies from matched points, and the checks that reject degenerate ones."""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import Size, box_corners, cell_centers, frame_box, inside, local_scale, project_points

MIN_INLIERS = 10
MAX_ZOOM = 5
MAX_STRETCH = 4
SAMPLES = cell_centers((48, 48)) / 48


class Fit(NamedTuple):
    matrix: np.ndarray
    inliers: int
    spread: float  # the share of a view that the inliers surround, in the view where it is larger


def fit_homography(points: tuple[np.ndarray, np.ndarray], sizes: tuple[Size, Size], tolerance: float) -> Fit | None:
    """The map from the first `(n, 2)` points to the second, or None if few agree or no camera could give it."""
    if len(points[0]) < MIN_INLIERS:
        return None
    settings = cv2.UsacParams()
    settings.threshold, settings.confidence, settings.maxIterations = tolerance, 0.999, 3000
    settings.randomGeneratorState = 0
    matrix, mask = cv2.findHomography(*points, settings)
    if matrix is None or not is_plausible(matrix, *sizes):
        return None
    inliers = [side[mask.ravel() > 0].astype(np.float32) for side in points]
    # Detectors report one corner at several scales; that is one piece of evidence.
    distinct = min(len(np.unique(side // 4, axis=0)) for side in inliers)
    if distinct < MIN_INLIERS:
        return None
    spread = max(
        cv2.contourArea(cv2.convexHull(side)) / np.prod(size) for side, size in zip(inliers, sizes, strict=True)
    )
    return Fit(matrix / matrix[2, 2], distinct, spread)


def is_plausible(matrix: np.ndarray, source: Size, target: Size) -> bool:
    """No mirroring, no horizon inside either view, and no extreme zoom or squeeze."""
    if not keeps_frame_whole(matrix, source) or not keeps_frame_whole(np.linalg.inv(matrix), target):
        return False
    center = np.divide(source, 2)
    steps = project_points(center + np.eye(2), matrix) - project_points(center, matrix)
    return 1 / MAX_ZOOM < local_scale(matrix, center) < MAX_ZOOM and np.linalg.cond(steps) < MAX_STRETCH


def keeps_frame_whole(matrix: np.ndarray, size: Size) -> bool:
    depths = box_corners(frame_box(size)) @ matrix[2, :2] + matrix[2, 2]
    return bool((depths * np.linalg.det(matrix) > 0).all())


def overlaps(matrix: np.ndarray, source: Size, target: Size) -> tuple[float, float]:
    """The share of each view that the other covers."""

    def share(matrix: np.ndarray, own: Size, other: Size) -> float:
        return float(inside(project_points(SAMPLES * own, matrix), other).mean())

    return share(matrix, source, target), share(np.linalg.inv(matrix), target, source)
