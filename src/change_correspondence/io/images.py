"""Reads whatever stands for a photo into uint8 RGB, as a viewer would show it."""

import base64
import io
import os
import re
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
import torch
from huggingface_hub import get_session
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from ..geometry import Size, mean_side
from .files import replacing

ImageInput = str | os.PathLike | bytes | Image.Image | np.ndarray | torch.Tensor | io.IOBase
MIN_SIDE = 16
MAX_PIXELS = 120_000_000
TOO_LARGE = f"photos of more than {MAX_PIXELS // 10**6} megapixels are not read; shrink or crop it"
LEAST_REDUCED_SIDE = 4000  # for files that cannot be decoded small
URL_TIMEOUT_SECONDS = 30
MOST_DOWNLOAD_BYTES, MOST_DOWNLOAD_SECONDS = 400_000_000, 300
RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"}
IS_RAW = "camera RAW files are not read; export it as a JPEG or TIFF"  # Pillow would read only the small preview
BASE64_IMAGE = re.compile(r"(?:data:image/[^,]*,)?([A-Za-z0-9+/\r\n]{256,}+[=\r\n]*)")
DNG_VERSION = 50706  # a TIFF tag
TURNS = {  # for each EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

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


def upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the other tags anew, and fails on those that a camera got wrong."""
    image.load()
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def in_srgb(image: Image.Image) -> Image.Image:
    """By its colour profile. Viewers pass over a damaged one, and so do we."""
    if not (profile := image.info.get("icc_profile")) or image.mode not in ("RGB", "RGBA", "CMYK"):
        return image
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return image
        mode = "RGBA" if image.mode == "RGBA" else "RGB"
        return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode=mode) or image
    except ImageCms.PyCMSError:
        return image


def fetched(image: ImageInput) -> ImageInput:
    """An image that can be read twice without a second download or an open file."""
    image = unwrapped(image)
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
    deadline, content = time.monotonic() + MOST_DOWNLOAD_SECONDS, bytearray()
    try:
        with get_session().stream("GET", url, timeout=URL_TIMEOUT_SECONDS, follow_redirects=True) as response:
            if not response.is_success:
                raise OSError(f"HTTP status {response.status_code}")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MOST_DOWNLOAD_BYTES or time.monotonic() > deadline:
                    limits = f"{MOST_DOWNLOAD_BYTES // 10**6} MB or {MOST_DOWNLOAD_SECONDS} seconds"
                    raise OSError(f"it went past {limits}; give the address of a photo, not of a stream")
    except Exception as error:  # the client's exception types change between huggingface_hub releases
        raise OSError(f"download failed: {error}") from error
    return bytes(content)


def from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = array.transpose(1, 2, 0)
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4) or not array.size:
        raise ValueError(f"an array of shape {array.shape} is not one grey, RGB or RGBA image")
    check_pixel_count(array.shape[0] * array.shape[1])
    if array.dtype == np.uint16 and array.max() > 255:
        # Cameras store 10, 12 or 14 bits in the low end of 16.
        depth = next(bits for bits in (10, 12, 14, 16) if array.max() < 2**bits)
        array = array >> (depth - 8)
    elif array.dtype != np.uint8:
        low, high = array.min(), array.max()
        if not -0.01 <= low <= high <= 255.5:
            raise ValueError(f"values must lie in 0..1 or 0..255, but span {low:g}..{high:g}")
        is_unit_range = array.dtype.kind in "fb" and high < 2  # resampling can overshoot 1
        array = (array * (255.0 if is_unit_range else 1.0)).round().clip(0, 255)
    return Image.fromarray(array.astype(np.uint8, copy=False).squeeze())


def flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        values = np.asarray(image)
        fits_16_bits = image.mode != "F" and 0 <= values.min() <= values.max() < 2**16
        image = from_array(values.astype(np.uint16) if fits_16_bits else values)
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")
