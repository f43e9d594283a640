"""Things that no photo's masks supply, as RGBA cutouts: stains, cracks, text and plain manufactured shapes."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import mask_box
from .randomness import log_uniform, random_color, shade, smooth_noise

SIDE = 96


def cutout(color: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    left, top, right, bottom = mask_box(alpha).astype(int)
    color = np.broadcast_to(color.astype(np.uint8), (*alpha.shape, 3))
    return np.dstack([color, alpha])[top:bottom, left:right]


def stain(rng: Generator) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    radii = (30 + 6 * smooth_noise(rng, (64, 1), log_uniform(rng, 2, 10))[0]).clip(10, 46)
    outline = SIDE / 2 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], -1)
    alpha = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [outline.astype(np.int32)], int(rng.integers(170, 256)))
    return cutout(rng.uniform(0, 200, 3) * (1, 0.8, 0.5), cv2.blur(alpha, (3, 3)))


def crack(rng: Generator) -> np.ndarray:
    headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.6, 14)
    path = np.cumsum(6 * np.stack([np.cos(headings), np.sin(headings)], -1), 0)
    path = (path - path.min(0) + 4).astype(np.int32)
    alpha = cv2.polylines(np.zeros((SIDE, SIDE), np.uint8), [path], False, 255, int(rng.integers(2, 5)))
    return cutout(np.full(3, rng.uniform(0, 50)), alpha)


def lettering(rng: Generator, length: int) -> np.ndarray:
    """The mask of a random word, in a frame whose size depends only on `length`."""
    word = "".join(rng.choice(list(string.ascii_uppercase + string.digits), length))
    canvas = np.zeros((64, 48 * length + 16), np.uint8)
    cv2.putText(canvas, word, (8, 48), cv2.FONT_HERSHEY_DUPLEX, 1.4, 255, int(rng.integers(2, 5)))
    left, top, right, bottom = mask_box(canvas).astype(int)
    return np.pad(cv2.resize(canvas[top:bottom, left:right], (24 * length, 32)), 3)


def text(rng: Generator) -> np.ndarray:
    return cutout(random_color(rng), lettering(rng, int(rng.integers(2, 7))))


def reworded_sign(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """One sign with two texts."""
    length, paper = int(rng.integers(2, 6)), random_color(rng)
    ink = np.full(3, 10 if paper.mean() > 120 else 245)
    first, second = (paper + lettering(rng, length)[..., None] / 255 * (ink - paper) for _ in range(2))
    opaque = np.full(first.shape[:2], 255, np.uint8)
    return cutout(first, opaque), cutout(second, opaque)


def plain_shape(rng: Generator) -> np.ndarray:
    """A shaded ball, box or can of one colour."""
    alpha, height = np.zeros((SIDE, SIDE), np.uint8), int(rng.integers(16, SIDE // 2))
    if rng.random() < 0.35:
        cv2.ellipse(alpha, (SIDE // 2, SIDE // 2), (SIDE // 2 - 2, height), 0, 0, 360, 255, -1)
    else:
        corners = np.array([[8, 8], [88, 8], [88, 2 * height], [8, 2 * height]])
        cv2.fillConvexPoly(
            alpha, cv2.convexHull((corners + rng.uniform(-7, 7, (2, 4, 2))).reshape(-1, 2).astype("i4")), 255
        )
    color = np.full((SIDE, SIDE, 3), rng.uniform(0, 255, 3), np.uint8)
    shape = cutout(shade(color, cv2.exp(smooth_noise(rng, (SIDE, SIDE), 50) * rng.uniform(0.1, 0.35))), alpha)
    return np.ascontiguousarray(np.rot90(shape, int(rng.integers(4))))


def recolored(rng: Generator, original: np.ndarray) -> np.ndarray:
    """The same cutout, painted a strong colour far from its own."""
    color = np.ascontiguousarray(original[..., :3])
    own_hue = cv2.cvtColor(np.array([[cv2.mean(color, original[..., 3])[:3]]], np.uint8), cv2.COLOR_RGB2HSV)[0, 0, 0]
    painted = cv2.cvtColor(color, cv2.COLOR_RGB2HSV)
    painted[..., 0] = (int(own_hue) + rng.integers(45, 135)) % 180
    painted[..., 1] = rng.integers(150, 240)
    painted[..., 2] = painted[..., 2] * 0.7 + 70
    return np.dstack([cv2.cvtColor(painted, cv2.COLOR_HSV2RGB), original[..., 3]])


def half_hidden(rng: Generator, original: np.ndarray) -> np.ndarray:
    """The same cutout, partly behind a door frame or a wall."""
    hidden = original.copy()
    from_edge = np.rot90(hidden[..., 3], rng.choice(4, p=[0.05, 0.35, 0.25, 0.35]))
    from_edge[: int(len(from_edge) * rng.uniform(0.3, 0.8))] = 0
    return hidden
