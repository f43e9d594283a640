"""Finding and reading a benchmark's files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from ...geometry import size_of
from ...io.images import load_image

INPAINTER_PADDING = 8
PNG_TEXT_BYTES = 100 * 2**20


class Options(NamedTuple):
    split: str = "test"
    as_published: bool = False  # keep the flaws of the authors' loaders
    unchanged: bool = False  # pair each first photo with itself
    fold: int | None = None
    matches: Path | None = None  # an imperfect-match list


def require(*alternatives: Path) -> Path:
    """The first that exists."""
    for path in alternatives:
        if path.exists():
            return path
    raise FileNotFoundError(f"{alternatives[0]}: no such file or folder")


def find(folder: Path, pattern: str, example: str) -> list[re.Match]:
    """The names in `folder` that match, in order. Hidden files, such as archives from a Mac leave, are passed over."""
    names = sorted(path.name for path in require(folder).iterdir() if not path.name.startswith("."))
    if matches := [match for name in names if (match := re.fullmatch(pattern, name))]:
        return matches
    raise FileNotFoundError(f"{folder / example}: no such files")


@contextmanager
def labels_of(path: Path) -> Iterator[None]:
    """Name the file if its content is not shaped as published."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{path} is not laid out as published ({type(error).__name__}: {error})") from error


def load_photo(path: Path) -> np.ndarray:
    """Some of these files carry text chunks far past Pillow's limit, which is raised only while one is read."""
    usual, PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_CHUNK, PNG_TEXT_BYTES
    try:
        return load_image(path)
    finally:
        PngImagePlugin.MAX_TEXT_CHUNK = usual


def not_black(path: Path) -> np.ndarray:
    with Image.open(require(path)) as image:
        return np.asarray(image.convert("RGB")).max(-1) > 0


def same_size(inpainted: np.ndarray, original: np.ndarray, as_published: bool) -> np.ndarray:
    """The inpainter pads a photo. Cutting that off is right; the authors resize, which shifts it by some pixels."""
    extra = np.subtract(size_of(inpainted), size_of(original))
    if not as_published and ((extra >= 0) & (extra < INPAINTER_PADDING)).all():
        return inpainted[: original.shape[0], : original.shape[1]]
    return cv2.resize(inpainted, size_of(original))
