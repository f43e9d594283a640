"""Reads whatever stands for a photo into uint8 RGB, as a viewer would show it."""

import io
import os

import numpy as np
import torch
from huggingface_hub import get_session
from PIL import Image, ImageOps, UnidentifiedImageError

ImageInput = str | os.PathLike | Image.Image | np.ndarray | torch.Tensor
MIN_SIDE = 16
URL_TIMEOUT_SECONDS = 30


class ImageError(ValueError):
    """An input that cannot be read as a photo. The message is one line, and names the file if there is one."""


def is_image(value: object) -> bool:
    return isinstance(value, ImageInput)


def load_image(image: ImageInput) -> np.ndarray:
    """A `(height, width, 3)` uint8 array, turned upright by its EXIF tag, with transparency on white."""
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else "image"
    try:
        pixels = np.asarray(flatten(open_image(image)))
    except FileNotFoundError as error:
        raise ImageError(f"{name}: no such file") from error
    except UnidentifiedImageError as error:
        empty = os.path.isfile(name) and not os.path.getsize(name)
        raise ImageError(f"{name}: {'the file is empty' if empty else 'not an image in a known format'}") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error
    height, width = pixels.shape[:2]
    if min(height, width) < MIN_SIDE:
        raise ImageError(f"{name}: {width}x{height} pixels is too small; each side needs at least {MIN_SIDE}")
    return pixels


def load_mask(image: ImageInput) -> np.ndarray:
    """True where an image is bright, whether it was saved as 0 and 1, or as 0 and 255, even in a JPEG."""
    levels = load_image(image).max(-1)
    return levels > levels.max() // 2


def open_image(image: ImageInput) -> Image.Image:
    if isinstance(image, torch.Tensor):
        image = (image.float() if image.is_floating_point() else image).numpy(force=True)
    if isinstance(image, np.ndarray):
        return from_array(image)
    if isinstance(image, Image.Image):
        return ImageOps.exif_transpose(image)
    if not isinstance(image, str | os.PathLike):
        raise TypeError(f"an image is a path, URL, PIL image, array or tensor, not {type(image).__name__}")
    is_url = isinstance(image, str) and image.startswith(("http://", "https://"))
    with Image.open(download(str(image)) if is_url else image) as opened:
        return ImageOps.exif_transpose(opened)


def download(url: str) -> io.BytesIO:
    try:
        response = get_session().get(url, timeout=URL_TIMEOUT_SECONDS, follow_redirects=True)
    except Exception as error:  # the client's exception types change between huggingface_hub releases
        raise OSError(f"download failed: {error}") from error
    if not response.is_success:
        raise OSError(f"download failed with HTTP status {response.status_code}")
    return io.BytesIO(response.content)


def from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = array.transpose(1, 2, 0)
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4) or not array.size:
        raise ValueError(f"an array of shape {array.shape} is not one grey, RGB or RGBA image")
    if array.dtype == np.uint16 and array.max() > 255:
        array = array >> 8
    elif array.dtype != np.uint8:
        low, high = array.min(), array.max()
        if not -0.01 <= low <= high <= 255.5:
            raise ValueError(f"values must lie in 0..1 or 0..255, but span {low:g}..{high:g}")
        is_unit_range = array.dtype.kind in "fb" and high < 2  # resampling can overshoot 1
        array = (array * (255.0 if is_unit_range else 1.0)).round().clip(0, 255)
    return Image.fromarray(array.astype(np.uint8, copy=False).squeeze())


def flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        image = from_array(np.asarray(image, np.uint16 if image.mode.startswith("I;16") else None))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
