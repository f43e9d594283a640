"""Puts two photos into the frames that a network takes."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from ..geometry import Size, coverage, resize, resizing, size_of, smoothly_warped
from ..matching.alignment import Alignment
from ..models.configuration import DetectorConfig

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


def build_frame(
    config: DetectorConfig, photos: Photos, alignment: Alignment, size: Size, placement: np.ndarray | None = None
) -> Frame:
    """`size` and `placement` are for an aligned frame; a network that does not align takes only its own square."""
    if config.framing == "cyws":
        return squashed_frame(photos, config.working_size)
    if config.framing == "stretched":
        return aligned_frame(photos, Alignment(None, 0), (config.working_size, config.working_size))
    return aligned_frame(photos, alignment, size, placement)


def aligned_frame(photos: Photos, alignment: Alignment, size: Size, placement: np.ndarray | None = None) -> Frame:
    """Stretch the anchor over the frame, or map it by `placement`, and warp the other photo onto it.

    Without a homography, the other is stretched over the anchor. What only one photo shows is blanked in both.
    """
    matrix, anchor = alignment.matrix, alignment.anchor
    matrix = resizing(size_of(photos[0]), size_of(photos[1])) if matrix is None else matrix
    placement = resizing(size_of(photos[anchor]), size) if placement is None else placement
    transforms = np.stack([placement @ matrix, placement] if anchor else [placement, placement @ np.linalg.inv(matrix)])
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
            cv2.subtract(normalised, normalised, normalised, (~mask).view(np.uint8))
    return Frame(pixels, mask, transforms)


def squashed_frame(photos: Photos, side: int) -> Frame:
    """CYWS's preprocessing, which its released weights need: corner to corner, with no smoothing or normalisation."""
    images = (torch.tensor(photo)[None].permute(0, 3, 1, 2).float() for photo in photos)
    views = torch.cat([F.interpolate(image, side, mode="bilinear", align_corners=True) for image in images]) / 255
    transforms = [resizing((photo.shape[1] - 1, photo.shape[0] - 1), (side - 1, side - 1)) for photo in photos]
    return Frame(views.permute(0, 2, 3, 1).numpy(), np.ones((side, side), bool), np.stack(transforms))


def model_inputs(frames: list[Frame]) -> dict[str, torch.Tensor]:
    """`pixel_values` and `pixel_mask` for frames of one size."""
    pixels = frames[0].pixels[None] if len(frames) == 1 else np.stack([frame.pixels for frame in frames])
    return {
        "pixel_values": torch.from_numpy(pixels).permute(0, 1, 4, 2, 3),
        "pixel_mask": torch.from_numpy(np.stack([frame.mask for frame in frames])),
    }
