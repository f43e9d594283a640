"""Random numbers, fields and shapes."""

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import Size


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Generator, size: Size, wavelength: float, channels: int = 1) -> np.ndarray:
    """A float32 field of about unit variance that varies over `wavelength` pixels."""
    shape = int(size[1] / wavelength) + 2, int(size[0] / wavelength) + 2, channels
    return cv2.resize(rng.standard_normal(shape, np.float32), size, interpolation=cv2.INTER_CUBIC)


def random_region(rng: Generator, size: Size) -> np.ndarray:
    """A 0 or 1 float32 mask: patches, a polygon or one side of a line."""
    if rng.random() < 0.35:
        return (smooth_noise(rng, size, log_uniform(rng, 16, 120)) > rng.uniform(0.2, 1.2)).astype(np.float32)
    radius = max(size) * log_uniform(rng, 0.1, 1.2)
    points = rng.uniform(0, size) + rng.uniform(-radius, radius, (rng.integers(3, 7), 2))
    mask = np.zeros(size[::-1], np.float32)
    return cv2.fillConvexPoly(mask, cv2.convexHull(points.astype(np.int32)), 1)


def random_color(rng: Generator) -> np.ndarray:
    """Mostly muted, as real surfaces are."""
    return (rng.uniform(20, 240) + rng.normal(0, log_uniform(rng, 4, 70), 3)).clip(0, 255)


def soften(image: np.ndarray, radius: float) -> np.ndarray:
    side = 2 * int(radius) + 1
    return cv2.blur(cv2.blur(image, (side, side)), (3, 3))


def blend(background: np.ndarray, foreground: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """`alpha` is a float32 field from 0 to 1."""
    return cv2.blendLinear(foreground, background, alpha, 1 - alpha)


def shade(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Multiply RGB by a float32 field of one or three channels."""
    return cv2.multiply(image, gain if gain.ndim == 3 else cv2.merge([gain] * 3), dtype=cv2.CV_8U)
