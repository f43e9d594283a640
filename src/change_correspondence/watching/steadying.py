"""Lays each frame onto the reference, so that a bump or a change of exposure is no difference."""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import coverage, mean_side, rescale, resizing, size_of, translation, warp
from ..matching.alignment import align
from ..matching.fitting import overlaps
from ..preprocess.areas import detail

SMALL_SIDE = 128
STEADY_LIKENESS = 0.7  # with this correlation of their detail, two views need no new alignment
LEAST_LIKENESS = 0.25
LEAST_OVERLAP = 0.7
LEAST_SHIFT = 0.25  # small pixels
MOST_GAIN, MOST_BALANCE = 6, 1.2


class Steadied(NamedTuple):
    seconds: float
    pixels: np.ndarray  # in the reference's place and exposure
    small: np.ndarray
    homography: np.ndarray  # from the reference to the frame as it came


def small_copy(pixels: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(rescale(pixels, SMALL_SIDE / mean_side(size_of(pixels))), (3, 3), 0.7)


class Steadier:
    def __init__(self, reference: np.ndarray, may_move: bool) -> None:
        self.may_move, self.homography = may_move, np.eye(3)
        self.usual_likeness = STEADY_LIKENESS
        self.follow(reference)

    def follow(self, reference: np.ndarray) -> None:
        self.reference, self.small = reference, small_copy(reference)
        self.detail = detail(self.small)
        self.window = cv2.createHanningWindow(size_of(self.small), cv2.CV_32F)

    def __call__(self, seconds: float, pixels: np.ndarray, may_search: bool) -> Steadied | None:
        """None if the frame does not show the reference's place."""
        small = small_copy(pixels)
        homography, likeness = self.tracked(small, self.homography)
        if self.may_move and may_search and likeness < 0.85 * self.usual_likeness:
            found = align(self.reference, pixels).homography
            if found is not None and (better := self.tracked(small, found))[1] > likeness:
                homography, likeness = better
        size = size_of(pixels)
        if likeness < LEAST_LIKENESS or overlaps(homography, size, size)[0] < LEAST_OVERLAP:
            return None
        self.homography = homography
        self.usual_likeness += 0.3 * (likeness - self.usual_likeness)

        if np.array_equal(homography, np.eye(3)):
            laid = cv2.transform(pixels, np.diag(self.gains(small)))
        else:
            laid = warp(pixels, np.linalg.inv(homography), size, cv2.BORDER_REPLICATE)
            laid = cv2.transform(laid, np.diag(self.gains(small_copy(laid))))
            is_lost = ~coverage(size, np.linalg.inv(homography), size)
            cv2.copyTo(self.reference, cv2.dilate(is_lost.view(np.uint8), np.ones((3, 3), np.uint8)), laid)
        return Steadied(seconds, laid, small_copy(laid), homography)

    def tracked(self, small: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, float]:
        """The guess with any small shift added, and how alike the views then are."""
        to_small = resizing(size_of(self.reference), size_of(small))

        def detail_under(homography: np.ndarray) -> np.ndarray:
            back = to_small @ np.linalg.inv(to_small @ homography)
            return detail(warp(small, back, size_of(small), cv2.BORDER_REPLICATE))

        own = detail_under(guess)
        choices = [(guess, self.likeness(own))]
        shift = cv2.phaseCorrelate(self.detail.copy(), own.copy(), self.window)[0]
        if self.may_move and np.hypot(*shift) > LEAST_SHIFT:
            shifted = guess @ np.linalg.inv(to_small) @ translation(shift[0], shift[1]) @ to_small
            choices.append((shifted, self.likeness(detail_under(shifted))))
        return max(choices, key=lambda choice: choice[1])

    def likeness(self, own: np.ndarray) -> float:
        return float((own * self.detail).sum() / (np.linalg.norm(own) * np.linalg.norm(self.detail) + 1e-6))

    def gains(self, small: np.ndarray) -> np.ndarray:
        """For each colour, within what white balance alters. The median passes over whatever is in the way."""
        ratios = (self.small[::3, ::3] + 2.0) / (small[::3, ::3] + 2.0)
        gains = np.median(ratios.reshape(-1, 3), axis=0)
        exposure, balance = np.median(gains), 1 if is_grey(small) or is_grey(self.small) else MOST_BALANCE
        return gains.clip(exposure / balance, exposure * balance).clip(1 / MOST_GAIN, MOST_GAIN)


def is_grey(pixels: np.ndarray) -> bool:
    """As a camera's picture is by infrared light."""
    return bool(np.ptp(pixels[::8, ::8], axis=-1).mean() < 3)


def as_grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
