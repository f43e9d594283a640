"""Links an object that is gone from one place to the same object in another."""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import box_area, box_iou, resize
from ..preprocess.loading import LoadedPair
from ..result import Change

SIDE = 40  # objects are compared at this many pixels squared
COLOR_BINS = (4, 8, 8)  # of lightness and the two colour axes
MOST_RESIZING = 1.8
SAME_PLACE_IOU = 0.6
LEAST_SCORE = 0.7
MOST_COMPARED = 60  # of the best changes


class Move(NamedTuple):
    score: float
    source: Change  # whose box in `before` holds the object
    target: Change  # whose box in `after` holds it


class Look(NamedTuple):
    change: Change
    pixels: np.ndarray  # (SIDE, SIDE, 3) in Lab
    colors: np.ndarray  # the square root of a histogram
    size: float  # as a share of the photo


def find_moves(changes: list[Change], photos: LoadedPair) -> list[Move]:
    """Best first. Each object takes part in one move at most."""
    changes = changes[:MOST_COMPARED]
    sources = [change for change in changes if change.kind != "added"]
    targets = [change for change in changes if change.kind != "removed"]
    if len(changes) < 2 or not sources or not targets:
        return []
    gone = [look_of(change, photos, 0) for change in sources]
    come = [look_of(change, photos, 1) for change in targets]
    likely = [Move(likeness(old, new), old.change, new.change) for old in gone for new in come if may_be_one(old, new)]
    moves: list[Move] = []
    for move in sorted(likely, key=lambda move: -move.score):
        is_free = not any(move.source is other.source or move.target is other.target for other in moves)
        if move.score >= LEAST_SCORE and is_free:
            moves.append(move)
    return moves


def look_of(change: Change, photos: LoadedPair, side: int) -> Look:
    crops = [resize(photo.crop(box), (SIDE, SIDE)) for photo, box in zip(photos, change.boxes, strict=True)]
    own, other = (cv2.cvtColor(crops[index], cv2.COLOR_RGB2Lab) for index in (side, 1 - side))
    # The object is what differs from the same place in the other photo, and lies towards the middle of its box.
    difference = np.linalg.norm(own.astype(np.float32) - other, axis=-1)
    weights = difference.clip(2, 40) * cv2.createHanningWindow((SIDE, SIDE), cv2.CV_32F)
    ranges = (0, 256), (68, 188), (68, 188)
    colors = np.histogramdd(
        own.reshape(-1, 3).clip([0, 68, 68], [255, 187, 187]), COLOR_BINS, ranges, weights=weights.ravel()
    )[0]
    colors = smoothed(colors)
    size = np.sqrt(box_area(change.boxes[side]) / np.prod(photos[side].size))
    return Look(change, own, np.sqrt(colors.ravel() / colors.sum()), float(size))


def smoothed(histogram: np.ndarray) -> np.ndarray:
    """Each bin shares a little with its neighbours."""
    for _ in range(histogram.ndim):
        rows = histogram.reshape(-1, histogram.shape[-1])
        blurred = cv2.GaussianBlur(rows, (3, 1), 0.4, borderType=cv2.BORDER_REPLICATE)
        histogram = np.moveaxis(blurred.reshape(histogram.shape), -1, 0)
    return histogram


def may_be_one(old: Look, new: Look) -> bool:
    is_elsewhere = box_iou(old.change.boxes, new.change.boxes).mean() < SAME_PLACE_IOU
    return bool(is_elsewhere and 1 / MOST_RESIZING < old.size / new.size < MOST_RESIZING)


def likeness(old: Look, new: Look) -> float:
    """From 0 to 1. Colours count most, as a thing that is moved is often turned too."""
    same_colors = float(old.colors @ new.colors) ** 3
    middle = np.s_[SIDE // 5 : -SIDE // 5, SIDE // 5 : -SIDE // 5]
    pairs = (old.pixels, new.pixels[middle]), (new.pixels, old.pixels[middle])
    same_pattern = max(cv2.matchTemplate(*pair, cv2.TM_CCOEFF_NORMED).max() for pair in pairs)
    return 0.65 * same_colors + 0.35 * max(0, float(same_pattern))
