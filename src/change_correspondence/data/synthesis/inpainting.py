"""Removes an object from a photo. A mask is 255 on the object."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import mask_box, resize, size_of
from .randomness import blend

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

LAMA_SIZE = (512, 512)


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
    """Inpaint with LaMa (Suvorov et al., 2022). Its published ONNX files take 0..1 at one size, and give 0..255."""
    hole = with_margin(mask) > 0
    # Averaging marks every pixel that the hole touches, so nothing of the object shows to the network.
    network_hole = cv2.resize(hole.astype(np.float32), LAMA_SIZE, interpolation=cv2.INTER_AREA) > 0
    network_image = resize(image, LAMA_SIZE).transpose(2, 0, 1) / 255
    inputs = {"image": network_image[None].astype(np.float32), "mask": network_hole[None, None].astype(np.float32)}
    output = load_lama(weights).run(None, inputs)[0][0]
    filled = output.transpose(1, 2, 0).round().clip(0, 255).astype(np.uint8)
    return np.where(hole[..., None], resize(filled, size_of(image)), image)


@cache
def load_lama(weights: Path) -> InferenceSession:
    if not find_spec("onnxruntime"):
        raise ValueError("LaMa needs the package's onnx extra: pip install onnxruntime")
    from onnxruntime import InferenceSession

    advice = (
        f"{weights} is not LaMa as an ONNX file. Use lama_fp32.onnx from Carve/LaMa-ONNX on the Hub, or the one in"
        " OpenCV's model zoo; TorchScript files such as big-lama.pt cannot be loaded"
    )
    try:
        session = InferenceSession(weights)
    except Exception as error:  # ONNX Runtime's errors share no narrower type
        raise ValueError(advice) from error
    if {each.name for each in session.get_inputs()} != {"image", "mask"}:
        raise ValueError(advice)
    return session
