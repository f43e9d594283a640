"""How a view can move: as a whole, or by an xy displacement at each pixel."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.interpolate import RBFInterpolator

from ...geometry import Size, box_corners, cell_centers, frame_box, rotation, scaling, translation
from .randomness import log_uniform, random_region, smooth_noise, soften


def random_homography(rng: Generator, size: Size, turn: float, zoom: float, shift: float, tilt: float) -> np.ndarray:
    """Up to `turn` degrees and a factor of `zoom`; `shift` and `tilt` are shares of the frame."""
    corners = box_corners(frame_box(size)).astype(np.float32)
    tilted = cv2.getPerspectiveTransform(
        corners, corners + (rng.uniform(-tilt, tilt, (4, 2)) * size).astype(np.float32)
    )
    center, factor = np.divide(size, 2), log_uniform(rng, 1 / zoom, zoom)
    moved = translation(*center + rng.uniform(-shift, shift, 2) * size)
    return moved @ rotation(rng.uniform(-turn, turn)) @ scaling(factor, factor) @ translation(*-center) @ tilted


def depth_motion(rng: Generator, size: Size, pixels: float) -> np.ndarray:
    """The displacement that a sideways step gives surfaces at different depths, with jumps at their edges."""
    depth = 0.4 * smooth_noise(rng, size, rng.uniform(80, 250))
    for _ in range(rng.integers(1, 4)):
        depth += random_region(rng, size) * rng.uniform(-1, 1)
    depth -= np.median(depth[::8, ::8])
    return cv2.merge([depth * float(step) for step in rotation(rng.normal(0, 40))[:2, 0] * pixels])


def wind(rng: Generator, size: Size) -> np.ndarray:
    """The displacement of leaves, branches or ripples in part of the view."""
    region = soften(random_region(rng, size), 6) if rng.random() < 0.6 else np.ones(size[::-1], np.float32)
    flutter = smooth_noise(rng, size, log_uniform(rng, 3, 20), 2) * log_uniform(rng, 0.4, 2.2)
    sway = smooth_noise(rng, size, rng.uniform(15, 50), 2) * log_uniform(rng, 0.3, 4.5)
    return (flutter + sway) * cv2.merge([region] * 2)


def thin_plate(rng: Generator, size: Size, pixels: float) -> np.ndarray:
    """The smooth displacement that moves each point of a 3x3 grid by up to `pixels`."""
    controls = (cell_centers((3, 3)).reshape(-1, 2) - 0.5) / 2
    spline = RBFInterpolator(controls, rng.uniform(-pixels, pixels, controls.shape), kernel="thin_plate_spline")
    coarse = spline(cell_centers((32, 32)).reshape(-1, 2) / 32).reshape(32, 32, 2)
    return cv2.resize(coarse.astype(np.float32), size)
