"""Reads whatever stands for a photo into uint8 RGB, as a viewer would show it."""

import io
import os
from functools import cached_property

import numpy as np
import pillow_heif
import torch
from huggingface_hub import get_session
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ..geometry import Size, mean_side

ImageInput = str | os.PathLike | bytes | Image.Image | np.ndarray | torch.Tensor
MIN_SIDE = 16
MAX_PIXELS = 120_000_000
TOO_LARGE = f"photos of more than {MAX_PIXELS // 10**6} megapixels are not read; shrink or crop it"
URL_TIMEOUT_SECONDS = 30

pillow_heif.register_heif_opener(thumbnails=False)


class ImageError(ValueError):
    """An input that cannot be read as a photo. The message is one line, and names the file if there is one."""


def is_image(value: object) -> bool:
    return isinstance(value, ImageInput)


def load_image(image: ImageInput) -> np.ndarray:
    """A `(height, width, 3)` uint8 array, turned upright by its EXIF tag, with transparency on white."""
    return load_reduced(image, None)[0]


def load_reduced(image: ImageInput, side: float | None) -> tuple[np.ndarray, Size]:
    """The pixels and their full size. A JPEG file is decoded smaller if `side` squared pixels are enough."""
    name = os.fspath(image) if isinstance(image, str | os.PathLike) else "image"
    try:
        upright, (width, height) = open_image(image, side)
        pixels = np.asarray(flatten(upright))
    except FileNotFoundError as error:
        raise ImageError(f"{name}: no such file") from error
    except UnidentifiedImageError as error:
        empty = os.path.isfile(name) and not os.path.getsize(name)
        raise ImageError(f"{name}: {'the file is empty' if empty else 'not an image in a known format'}") from error
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name}: {TOO_LARGE}") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error
    if min(height, width) < MIN_SIDE:
        raise ImageError(f"{name}: {width}x{height} pixels is too small; each side needs at least {MIN_SIDE}")
    return pixels, (width, height)


def load_mask(image: ImageInput) -> np.ndarray:
    """True where an image is bright, whether it was saved as 0 and 1, or as 0 and 255, even in a JPEG."""
    if isinstance(image, np.ndarray) and image.dtype == bool and image.ndim == 2:
        return image
    levels = np.maximum.reduce(list(load_image(image).transpose(2, 0, 1)))  # far faster than `max(-1)`
    return levels > levels.max() // 2


def open_image(image: ImageInput, side: float | None) -> tuple[Image.Image, Size]:
    if isinstance(image, torch.Tensor):
        image = (image.float() if image.is_floating_point() else image).numpy(force=True)
    if isinstance(image, np.ndarray):
        image = from_array(image)
        return image, image.size
    if isinstance(image, Image.Image):
        check_pixel_count(image.width * image.height)
        image = ImageOps.exif_transpose(image)
        return image, image.size
    if not isinstance(image, str | os.PathLike | bytes):
        raise TypeError(f"an image is a path, URL, PIL image, array or tensor, not {type(image).__name__}")
    if is_url(image):
        image = image.content if isinstance(image, Download) else download(str(image))
    with Image.open(io.BytesIO(image) if isinstance(image, bytes) else image) as opened:
        width, height = opened.size
        check_pixel_count(width * height)
        if side:
            factor = min(1, side / mean_side((width, height)))
            opened.draft(None, (max(MIN_SIDE, int(width * factor)), max(MIN_SIDE, int(height * factor))))
        is_reduced = opened.size != (width, height)
        is_turned = opened.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        ImageOps.exif_transpose(opened, in_place=True)
        return opened, opened.size if not is_reduced else (height, width) if is_turned else (width, height)


def fetched(image: ImageInput) -> ImageInput:
    """An image that can be read twice without a second download."""
    return Download(str(image)) if is_url(image) else image


class Download(str):
    """A URL that keeps what it has fetched."""

    @cached_property
    def content(self) -> bytes:
        return download(self)


def is_url(image: object) -> bool:
    return isinstance(image, str) and image.startswith(("http://", "https://"))


def check_pixel_count(count: int) -> None:
    if count > MAX_PIXELS:
        raise ValueError(TOO_LARGE)


def download(url: str) -> bytes:
    try:
        response = get_session().get(url, timeout=URL_TIMEOUT_SECONDS, follow_redirects=True)
    except Exception as error:  # the client's exception types change between huggingface_hub releases
        raise OSError(f"download failed: {error}") from error
    if not response.is_success:
        raise OSError(f"download failed with HTTP status {response.status_code}")
    return response.content


def from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = array.transpose(1, 2, 0)
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4) or not array.size:
        raise ValueError(f"an array of shape {array.shape} is not one grey, RGB or RGBA image")
    check_pixel_count(array.shape[0] * array.shape[1])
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
