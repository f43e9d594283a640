"""Puts two photos into the frame that a network takes. Each architecture's config chooses its `Framing`."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch

from ..geometry import (
    SIZE_DIVISOR,
    Size,
    coverage,
    local_scale,
    mean_side,
    resize,
    resizing,
    size_of,
    smoothly_warped,
    working_shape,
)
from ..matching.alignment import Alignment

MIN_WORKING_SIZE = 192
SMALLEST_MIN_SIZE = 3
LARGEST_FRAME_SIDE = 5120  # its two views take 630 MB
DECODED_SPARE = 1.5  # the other photo may show the place smaller
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALISED_LEVELS = ((np.arange(256)[None, :, None] / 255 - IMAGENET_MEAN) / IMAGENET_STD).astype(np.float32)
Photos = tuple[np.ndarray, np.ndarray]


class Frame(NamedTuple):
    pixels: np.ndarray  # (2, height, width, 3) float32, as the network takes them
    mask: np.ndarray  # (height, width), true where both views have pixels
    transforms: np.ndarray  # (2, 3, 3) from each photo to its view


class Framing(Protocol):
    def decoded_side(self) -> float | None:
        """How many pixels squared a photo must be decoded at; None for all of them."""

    def frame_size(self, photos: Photos, alignment: Alignment, min_size: float | None) -> Size: ...

    def frame(self, photos: Photos, alignment: Alignment, size: Size) -> Frame: ...


@dataclass
class AlignedFraming:
    """Both views warped into one frame, which has the photo's shape and grows to show a small `min_size`."""

    working_size: int
    smallest_change: int

    def decoded_side(self) -> float:
        return DECODED_SPARE * self.working_size

    def frame_size(self, photos: Photos, alignment: Alignment, min_size: float | None) -> Size:
        anchor = size_of(photos[alignment.anchor])
        usual = working_shape(anchor, usual_side(anchor, self.working_size))
        if min_size is None:
            return usual
        to_before = resizing(anchor, size_of(photos[0]))
        if alignment.anchor and alignment.homography is not None:
            to_before = np.linalg.inv(alignment.homography)
        side_in_before = mean_side(anchor) * local_scale(to_before, np.divide(anchor, 2))
        needed_side = self.smallest_change * side_in_before / min_size
        if needed_side <= mean_side(usual):
            return usual
        lowest = max(SMALLEST_MIN_SIZE, np.ceil(min_size * needed_side / LARGEST_FRAME_SIDE))
        if min_size < lowest:
            raise ValueError(f"min_size={min_size:g} is too small for these photos: use {lowest:g} or more")
        return working_shape(anchor, needed_side + SIZE_DIVISOR / 2)

    def frame(self, photos: Photos, alignment: Alignment, size: Size) -> Frame:
        return aligned_frame(photos, alignment, size)


@dataclass
class SquareFraming:
    """Each photo stretched over a square, for a network that does its own aligning."""

    side: int

    def decoded_side(self) -> float | None:
        return DECODED_SPARE * self.side

    def frame_size(self, photos: Photos, alignment: Alignment, min_size: float | None) -> Size:
        return self.side, self.side

    def frame(self, photos: Photos, alignment: Alignment, size: Size) -> Frame:
        return aligned_frame(photos, Alignment(None, 0), (self.side, self.side))


def usual_side(size: Size, working_size: int) -> float:
    """Enlarging a small photo would cost time and turn its noise into shapes, so only tiny ones are."""
    return min(working_size, max(MIN_WORKING_SIZE, mean_side(size)))


def aligned_frame(photos: Photos, alignment: Alignment, size: Size, placement: np.ndarray | None = None) -> Frame:
    """Stretch the anchor over the frame, or map it by `placement`, and warp the other photo onto it.

    Without a homography, the other is stretched over the anchor. What only one photo shows is blanked in both.
    """
    homography = alignment.homography
    if homography is None:
        homography = resizing(size_of(photos[0]), size_of(photos[1]))
    if placement is None:
        placement = resizing(size_of(photos[alignment.anchor]), size)
    if alignment.anchor:
        transforms = np.stack([placement @ homography, placement])
    else:
        transforms = np.stack([placement, placement @ np.linalg.inv(homography)])

    views, mask = [], np.ones(size[::-1], bool)
    for photo, transform in zip(photos, transforms, strict=True):
        if np.allclose(transform, resizing(size_of(photo), size)):
            views.append(resize(photo, size))
        else:
            views.append(smoothly_warped(photo, transform, size))
            mask &= coverage(size_of(photo), transform, size)

    pixels = np.empty((2, *mask.shape, 3), np.float32)
    for view, normalised in zip(views, pixels, strict=True):
        cv2.LUT(view, NORMALISED_LEVELS, normalised)
        if not mask.all():
            cv2.subtract(normalised, normalised, normalised, (~mask).view(np.uint8))  # the fastest masked zeroing
    return Frame(pixels, mask, transforms)


def model_inputs(frames: list[Frame]) -> dict[str, torch.Tensor]:
    """`pixel_values` and `pixel_mask` for frames of one size."""
    pixels = frames[0].pixels[None] if len(frames) == 1 else np.stack([frame.pixels for frame in frames])
    return {
        "pixel_values": torch.from_numpy(pixels).permute(0, 1, 4, 2, 3),
        "pixel_mask": torch.from_numpy(np.stack([frame.mask for frame in frames])),
    }
