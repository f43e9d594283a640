"""What stays the same over a stretch of frames, and since when."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..preprocess.residual import excess_over, strongest_channel
from .steadying import Steadied

DIFFERENT_LEVELS = 14
SAME_EDGES = 0.6  # a correlation
LEAST_SHARE = 0.7  # of the frames; in the others, something may pass in front


def median(frames: Sequence[np.ndarray]) -> np.ndarray:
    """Of each pixel. A sorting network of whole-image operations is ten times faster than `np.median`."""
    if len(frames) < 3:
        return frames[-1]
    ordered = list(frames)
    for turn in range(len(ordered)):
        for index in range(turn % 2, len(ordered) - 1, 2):
            first, second = ordered[index : index + 2]
            ordered[index : index + 2] = cv2.min(first, second), cv2.max(first, second)
    return ordered[len(ordered) // 2]


def differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return excess_over(first, second) > DIFFERENT_LEVELS


def steady_share(frames: Sequence[Steadied], typical: np.ndarray) -> np.ndarray:
    """For each small pixel, the share of the frames in which it is like `typical`."""
    alike = [strongest_channel(cv2.absdiff(frame.small, typical)) <= DIFFERENT_LEVELS for frame in frames]
    return np.add.reduce(alike, dtype=np.uint8) / np.float32(len(frames))


def onset(frames: Sequence[Steadied], old: np.ndarray, new: np.ndarray, box: np.ndarray) -> float | None:
    """When the box came to look like `new` instead of `old`; None if it does not stay so."""
    left, top, right, bottom = box.astype(int)
    window = np.s_[top:bottom, left:right]
    contrast = cv2.norm(old[window], new[window], cv2.NORM_L1)
    is_new = np.array([cv2.norm(frame.pixels[window], new[window], cv2.NORM_L1) < 0.5 * contrast for frame in frames])
    # The best start leaves the fewest frames on the wrong side of it.
    lead = np.cumsum(np.where(is_new, 1, -1)[::-1])[::-1]
    start = int(lead.argmax())
    if is_new[start:].mean() < LEAST_SHARE or not is_new[-2:].any():
        return None
    return frames[start].seconds


def keeps_its_edges(old: np.ndarray, new: np.ndarray, box: np.ndarray) -> bool:
    """Infrared makes a thing lighter or darker than its surroundings, but leaves its outlines where they were."""
    left, top, right, bottom = box.astype(int)
    kernel = np.ones((3, 3), np.uint8)
    edges = [
        strongest_channel(cv2.morphologyEx(view, cv2.MORPH_GRADIENT, kernel))[top:bottom, left:right]
        for view in (old, new)
    ]
    return bool(cv2.matchTemplate(edges[0], edges[1], cv2.TM_CCOEFF_NORMED)[0, 0] > SAME_EDGES)
