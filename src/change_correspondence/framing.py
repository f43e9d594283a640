"""Puts two photos into the frames that a network takes."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from .geometry import Size, coverage, local_scale, resize, resizing, size_of, warp
from .matching.alignment import Alignment
from .models.configuration import DetectorConfig

SIZE_DIVISOR = 32
MIN_WORKING_SIZE = 192
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALISED_LEVELS = ((np.arange(256)[None, :, None] / 255 - IMAGENET_MEAN) / IMAGENET_STD).astype(np.float32)
Photos = tuple[np.ndarray, np.ndarray]


class Frame(NamedTuple):
    pixels: np.ndarray  # (2, height, width, 3) float32, as the network takes them
    mask: np.ndarray  # (height, width), true where both views have pixels
    transforms: np.ndarray  # (2, 3, 3) from each photo to its view


def usual_side(size: Size, working_size: int) -> float:
    """Enlarging a small photo would cost time and turn its noise into shapes, so only tiny ones are."""
    return min(working_size, max(MIN_WORKING_SIZE, np.sqrt(size[0] * size[1])))


def working_shape(size: Size, side: float) -> Size:
    """A frame of about `side` squared pixels, as near to the shape of `size` as the network allows."""
    factor = side / np.sqrt(size[0] * size[1]) / SIZE_DIVISOR
    width, height = (max(2, round(length * factor)) * SIZE_DIVISOR for length in size)
    return width, height


def build_frame(config: DetectorConfig, photos: Photos, alignment: Alignment, size: Size) -> Frame:
    """`size` is that of an aligned frame; a network that does not align first takes only its own square."""
    if config.framing == "cyws":
        return squashed_frame(photos, config.working_size)
    if config.framing == "stretched":
        return aligned_frame(photos, Alignment(None, 0), (config.working_size, config.working_size))
    return aligned_frame(photos, alignment, size)


def aligned_frame(photos: Photos, alignment: Alignment, size: Size) -> Frame:
    """Stretch the anchor over the frame and warp the other photo onto it; without a homography, stretch both.

    What only one photo shows is blanked in both.
    """
    (matrix, anchor), other = alignment, 1 - alignment.anchor
    transforms = np.stack([resizing(size_of(photo), size) for photo in photos])
    views, mask = {anchor: resize(photos[anchor], size)}, np.ones(size[::-1], bool)
    if matrix is None:
        views[other] = resize(photos[other], size)
    else:
        transforms[other] = transforms[anchor] @ (matrix if anchor else np.linalg.inv(matrix))
        source = size_of(photos[other])
        factor = 1 / max(1, local_scale(np.linalg.inv(transforms[other]), np.divide(size, 2)))
        shrunk = max(1, round(source[0] * factor)), max(1, round(source[1] * factor))
        from_shrunk = transforms[other] @ resizing(shrunk, source)
        views[other] = warp(resize(photos[other], shrunk), from_shrunk, size, cv2.BORDER_REPLICATE)
        mask = coverage(source, transforms[other], size)
    pixels = np.zeros((2, *mask.shape, 3), np.float32)
    for side, view in views.items():
        cv2.copyTo(cv2.LUT(view, NORMALISED_LEVELS), mask.view(np.uint8), pixels[side])
    return Frame(pixels, mask, transforms)


def squashed_frame(photos: Photos, side: int) -> Frame:
    """CYWS's preprocessing, which its released weights need: corner to corner, with no smoothing or normalisation."""
    images = (torch.tensor(photo)[None].permute(0, 3, 1, 2).float() for photo in photos)
    views = torch.cat([F.interpolate(image, side, mode="bilinear", align_corners=True) for image in images]) / 255
    transforms = [resizing((photo.shape[1] - 1, photo.shape[0] - 1), (side - 1, side - 1)) for photo in photos]
    return Frame(views.permute(0, 2, 3, 1).numpy(), np.ones((side, side), bool), np.stack(transforms))


def model_inputs(frames: list[Frame]) -> dict[str, torch.Tensor]:
    """`pixel_values` and `pixel_mask` for frames of one size."""
    return {
        "pixel_values": torch.from_numpy(np.stack([frame.pixels for frame in frames])).permute(0, 1, 4, 2, 3),
        "pixel_mask": torch.from_numpy(np.stack([frame.mask for frame in frames])),
    }
