"""Reads whatever stands for a photo into uint8 RGB, as a viewer would show it."""

import base64
import io
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
import torch
from PIL import ExifTags, Image, UnidentifiedImageError

from ..geometry import Size, mean_side
from .downloads import Download, download, is_url
from .files import replacing
from .pixels import TOO_LARGE, check_pixel_count, flatten, from_array, in_srgb, upright

ImageInput = str | os.PathLike | bytes | Image.Image | np.ndarray | torch.Tensor | io.IOBase
MIN_SIDE = 16
LEAST_REDUCED_SIDE = 4000  # for files that cannot be decoded small
RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"}
IS_RAW = "camera RAW files are not read; export it as a JPEG or TIFF"  # Pillow would read only the small preview
BASE64_IMAGE = re.compile(r"(?:data:image/[^,]*,)?([A-Za-z0-9+/\r\n]{256,}+[=\r\n]*)")
DNG_VERSION = 50706  # a TIFF tag

pillow_heif.register_heif_opener(thumbnails=False)


class ImageError(ValueError):
    """An input that cannot be read as a photo. The message is one line, and names the file if there is one."""


def is_image(value: object) -> bool:
    return isinstance(value, ImageInput) or is_undecoded(value)


def is_undecoded(value: object) -> bool:
    """What `datasets` gives for an image column that it does not decode."""
    return isinstance(value, Mapping) and value.keys() == {"bytes", "path"}


def unwrapped(image: Any) -> ImageInput:
    """A file's bytes or path, from the wrappings that they come in."""
    if is_undecoded(image):
        return image["bytes"] or image["path"]
    if isinstance(image, io.IOBase):
        if image.seekable():
            image.seek(0)
        return image.read()
    if isinstance(image, str) and (encoded := BASE64_IMAGE.fullmatch(image)) and not os.path.exists(image):
        return base64.b64decode(encoded[1] + "==")
    return image


def load_image(image: ImageInput) -> np.ndarray:
    """A `(height, width, 3)` uint8 array, turned upright by its EXIF tag, with transparency on white."""
    return load_reduced(image, None)[0]


def load_reduced(image: ImageInput, side: float | None) -> tuple[np.ndarray, Size]:
    """The pixels and their full size. A JPEG file is decoded smaller if `side` squared pixels are enough."""
    image = unwrapped(image)
    with reading(image):
        opened, (width, height) = open_image(image, side)
        if min(height, width) < MIN_SIDE:
            raise ValueError(f"{width}x{height} pixels is too small; each side needs at least {MIN_SIDE}")
        opened = flatten(in_srgb(opened))
        if side and (factor := int(mean_side(opened.size) / max(side, LEAST_REDUCED_SIDE))) > 1:
            opened = opened.reduce(factor)  # before the copy into an array
        return np.asarray(opened), (width, height)


def date_taken(path: str | os.PathLike) -> datetime | None:
    """As the camera wrote it into the file, if it did."""
    try:
        with Image.open(path) as image:
            exif = image.getexif()
            written = (
                exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal) or exif[ExifTags.Base.DateTime]
            )
        return datetime.strptime(written.strip("\0 "), "%Y:%m:%d %H:%M:%S")
    except OSError, ValueError, KeyError, TypeError, AttributeError, SyntaxError, Image.DecompressionBombError:
        return None


def save_image(image: Image.Image, path: Path) -> None:
    """In the format that its extension names. A file that is there stays whole if this fails."""
    if (image_format := Image.registered_extensions().get(path.suffix.lower())) not in Image.SAVE:
        raise ValueError(f"{path}: pictures cannot be saved with that extension; use .png or .jpg")
    with replacing(path) as partial:
        image.save(partial, image_format)


def full_size(image: ImageInput) -> Size:
    return load_reduced(image, MIN_SIDE)[1]


def name_of(image: ImageInput) -> str:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else "image"


@contextmanager
def reading(image: ImageInput) -> Iterator[None]:
    """Turns whatever a decoder raises into an `ImageError` that names the file."""
    name = name_of(image)
    try:
        yield
    except FileNotFoundError as error:
        raise ImageError(f"{name}: no such file") from error
    except UnidentifiedImageError as error:
        empty = os.path.isfile(name) and not os.path.getsize(name)
        raise ImageError(f"{name}: {'the file is empty' if empty else 'not an image in a known format'}") from error
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name}: {TOO_LARGE}") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ImageError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def open_image(image: ImageInput, side: float | None) -> tuple[Image.Image, Size]:
    if isinstance(image, torch.Tensor):
        image = (image.float() if image.is_floating_point() else image).numpy(force=True)
    if isinstance(image, np.ndarray):
        image = from_array(image)
        return image, image.size
    if isinstance(image, Image.Image):
        check_pixel_count(image.width * image.height)
        image = upright(image)
        return image, image.size
    if not isinstance(image, str | os.PathLike | bytes):
        raise ValueError(f"an image is a path, URL, PIL image, array or tensor, not {type(image).__name__}")
    if Path(name_of(image)).suffix.lower() in RAW_SUFFIXES:
        raise ValueError(IS_RAW)
    if is_url(image):
        image = image.content if isinstance(image, Download) else download(str(image))
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):  # we have our own limit
        opened = Image.open(io.BytesIO(image) if isinstance(image, bytes) else image)
    with opened:
        width, height = opened.size
        check_pixel_count(width * height)
        if side:
            factor = min(1, side / mean_side((width, height)))
            opened.draft(None, (max(MIN_SIDE, int(width * factor)), max(MIN_SIDE, int(height * factor))))
        if DNG_VERSION in opened.getexif():
            raise ValueError(IS_RAW)
        opened.load()  # a TIFF file turns itself upright here
        is_reduced = opened.format in ("JPEG", "MPO") and opened.size != (width, height)
        turned = upright(opened)
    if not is_reduced:
        return turned, turned.size
    return turned, (width, height) if turned.size == opened.size else (height, width)


def fetched(image: ImageInput) -> ImageInput:
    """An image that can be read twice without a second download or an open file."""
    image = unwrapped(image)
    return Download(str(image)) if is_url(image) else image
