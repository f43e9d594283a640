"""Removes an object from a photo. A mask is 255 on the object."""

import warnings
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator

from ...geometry import mask_box, resize, size_of
from .randomness import blend

LAMA_DIVISOR = 8


def with_margin(mask: np.ndarray) -> np.ndarray:
    """Masks often stop short of an object's edge."""
    return cv2.dilate(mask, np.ones((7, 7), np.uint8))


def classical_fill(rng: Generator, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Inpaint coarsely, then borrow fine texture from elsewhere in the photo so that the fill is no smooth smear."""
    hole = with_margin(mask)
    left, top, right, bottom = mask_box(hole).astype(int)
    window = slice(max(0, top - 10), bottom + 10), slice(max(0, left - 10), right + 10)
    patch, hole = image[window], hole[window]
    size = size_of(patch)
    small = min(size[0], 28), min(size[1], 28)
    small_hole = (cv2.resize(hole, small, interpolation=cv2.INTER_AREA) > 0).astype(np.uint8)
    fill = resize(cv2.inpaint(resize(patch, small), small_hole, 2, cv2.INPAINT_TELEA), size)

    def nearby_texture() -> np.ndarray:
        x, y = (np.array([left, top]) + rng.choice([-1, 0, 1], 2) * size).clip(0, np.subtract(size_of(image), size))
        donor = (slice(y, y + size[1]), slice(x, x + size[0]))
        return cv2.subtract(image[donor], cv2.blur(image[donor], (9, 9)), mask=~mask[donor], dtype=cv2.CV_16S)

    fill = cv2.add(fill, nearby_texture(), dtype=cv2.CV_8U)
    erased = image.copy()
    erased[window] = blend(patch, fill, cv2.blur(hole.astype(np.float32) / 255, (3, 3)))
    return erased


def lama_fill(weights: Path, rng: Generator, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Inpaint with LaMa (Suvorov et al., 2022), from a TorchScript file such as `big-lama.pt`."""
    hole, (width, height) = with_margin(mask) > 0, size_of(image)
    padding = (0, -height % LAMA_DIVISOR), (0, -width % LAMA_DIVISOR), (0, 0)
    layers = torch.from_numpy(np.pad(np.dstack([image / 255, hole]), padding, "symmetric")).permute(2, 0, 1)
    network, device = load_lama(weights)
    with torch.no_grad():
        filled = network(*layers[None].float().to(device).split([3, 1], 1))[0, :, :height, :width]
    return np.where(hole[..., None], (filled * 255).round().clamp(0, 255).byte().permute(1, 2, 0).cpu().numpy(), image)


@cache
def load_lama(weights: Path) -> tuple[torch.nn.Module, str]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated, but it is how LaMa is shared
            return torch.jit.load(weights, device).eval(), device
    except RuntimeError as error:
        raise ValueError(f"{weights} is not LaMa as a TorchScript file, such as big-lama.pt") from error
