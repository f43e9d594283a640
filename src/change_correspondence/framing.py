"""Draws two photos in one working frame, aligned if a homography is known."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from .geometry import Size, coverage, local_scale, resize, resizing, size_of, warp

SIZE_DIVISOR = 32
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)


class Frame(NamedTuple):
    views: np.ndarray  # (2, height, width, 3) uint8
    mask: np.ndarray  # (height, width), true where both photos have pixels
    transforms: np.ndarray  # (2, 3, 3) from each photo to the frame


def working_shape(size: Size, side: float) -> Size:
    """A frame of about `side` squared pixels, as near to the shape of `size` as the network allows."""
    factor = side / np.sqrt(size[0] * size[1]) / SIZE_DIVISOR
    width, height = (max(2, round(length * factor)) * SIZE_DIVISOR for length in size)
    return width, height


def build_frame(photos: tuple[np.ndarray, np.ndarray], homography: np.ndarray | None, anchor: int, size: Size) -> Frame:
    """Stretch photo `anchor` over a frame of `size` and warp the other onto it, or stretch both without a homography."""
    transforms = np.stack([resizing(size_of(photo), size) for photo in photos])
    if homography is None:
        return Frame(np.stack([resize(photo, size) for photo in photos]), np.ones(size[::-1], bool), transforms)

    other = 1 - anchor
    transforms[other] = transforms[anchor] @ (homography if anchor else np.linalg.inv(homography))
    source = size_of(photos[other])
    factor = 1 / max(1, local_scale(np.linalg.inv(transforms[other]), np.divide(size, 2)))
    shrunk = max(1, round(source[0] * factor)), max(1, round(source[1] * factor))
    views = np.empty((2, size[1], size[0], 3), np.uint8)
    views[anchor] = resize(photos[anchor], size)
    matrix = transforms[other] @ resizing(shrunk, source)
    views[other] = warp(resize(photos[other], shrunk), matrix, size, cv2.BORDER_REPLICATE)
    return Frame(views, coverage(source, transforms[other], size), transforms)


def model_inputs(frames: list[Frame]) -> dict[str, torch.Tensor]:
    """`pixel_values` and `pixel_mask` for frames of one size. What only one photo shows is blanked in both."""
    table = ((np.arange(256, dtype=np.float32)[:, None] / 255 - IMAGENET_MEAN) / IMAGENET_STD)[None]
    pixels = np.zeros((len(frames), *frames[0].views.shape), np.float32)
    for pair, frame in zip(pixels, frames, strict=True):
        for target, view in zip(pair, frame.views, strict=True):
            cv2.copyTo(cv2.LUT(view, table), frame.mask.view(np.uint8), target)
    return {
        "pixel_values": torch.from_numpy(pixels).permute(0, 1, 4, 2, 3),
        "pixel_mask": torch.from_numpy(np.stack([frame.mask for frame in frames])),
    }
