"""Whether a photo shows enough to be judged."""

from typing import Literal

import cv2
import numpy as np

from ..geometry import resize

Flaw = Literal["blank", "dark", "noise", "blurred"]
SMALL = (96, 96)
BLANK_CONTRAST = 5  # levels
CAPTION_BAND = 1 / 6  # of the shorter side
LIT_LEVEL = 32
LEAST_LIT_SHARE = 0.08
LEAST_SHAPE_CONTRAST = 2.5
LEAST_SHARPNESS = 1.5


def find_flaw(photo: np.ndarray, grey: np.ndarray, is_aligned: bool) -> Flaw | None:
    """`grey` is the photo at about the size that the model sees.

    Gravel or carpet looks like noise in one photo. What tells them apart is that they align with the other photo.
    """
    small = resize(photo, SMALL)
    if is_blank(small, caption_rows(photo, len(small))):
        return "blank"
    if not is_aligned and not has_shapes(small):
        return "noise"
    if is_dark(small):
        return "dark"
    return "blurred" if sharpness(grey) < LEAST_SHARPNESS else None


def caption_rows(photo: np.ndarray, rows: int) -> int:
    """How many of a resized photo's `rows`, at the top and at the bottom, a camera's clock may fill."""
    return max(1, round(rows * CAPTION_BAND * min(photo.shape[:2]) / len(photo)))


def is_blank(small: np.ndarray, caption: int) -> bool:
    """Nothing but gentle shading, and perhaps a line of text at the top or the bottom."""
    smooth = cv2.blur(small, (3, 3))
    has_detail = cv2.absdiff(smooth, cv2.blur(smooth, (11, 11))).max(-1) >= BLANK_CONTRAST
    return not has_detail[caption:-caption].any() and bool(has_detail.mean() < 0.15)


def has_shapes(small: np.ndarray) -> bool:
    """Noise averages out over large patches, and things do not."""
    patches = cv2.resize(small, (16, 16), interpolation=cv2.INTER_AREA).astype(np.float32)
    contrast = np.abs(patches - cv2.blur(patches, (3, 3), borderType=cv2.BORDER_REPLICATE))
    grain = cv2.absdiff(small, cv2.blur(small, (5, 5))).mean()
    return bool(contrast[3:-3, 1:-1].max() > max(LEAST_SHAPE_CONTRAST, 1.5 * grain))


def is_dark(small: np.ndarray) -> bool:
    brightest_nearby = cv2.dilate(small, np.ones((7, 7), np.uint8)).max(-1)
    return bool((brightest_nearby > LIT_LEVEL).mean() < LEAST_LIT_SHARE)


def sharpness(grey: np.ndarray) -> float:
    """How much steeper the strongest edges are than after a further blur. It is near 1 for a blurred photo.

    A shaken camera blurs in one direction, so the worst of four counts.
    """
    caption = caption_rows(grey, len(grey))  # a camera's clock is sharp however blurred its picture
    fine = cv2.GaussianBlur(grey[caption:-caption].astype(np.float32), (5, 5), 0.8)
    coarse = cv2.GaussianBlur(fine, (19, 19), 3.5)
    ratios = (edge_strengths(fine) + 0.1) / (edge_strengths(coarse) + 0.1)
    return float(ratios.min())


def edge_strengths(image: np.ndarray) -> np.ndarray:
    """Across, down and along both diagonals."""
    corner, right, below, opposite = image[:-1:2, :-1:2], image[:-1:2, 1::2], image[1::2, :-1:2], image[1::2, 1::2]
    steps = np.abs([right - corner, below - corner, opposite - corner, below - right]).reshape(4, -1)
    rank = int(0.999 * steps.shape[1])
    return np.partition(steps, rank)[:, rank]
