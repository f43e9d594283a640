"""Photos decoded for comparison, and reused when one comes up again."""

import os
from collections import deque
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from ..geometry import resize, resizing, size_of
from ..io.images import ImageInput, load_reduced
from ..matching.alignment import View

BLANK_CONTRAST = 5
LARGEST_REMEMBERED_FILE = 2**26


class LoadedPhoto:
    """`pixels` may be fewer than the photo's `size`, but are at least `side` squared."""

    def __init__(self, image: ImageInput, side: float | None) -> None:
        self.pixels, self.size = load_reduced(image, side)
        self.to_pixels = resizing(self.size, size_of(self.pixels))

    @cached_property
    def view(self) -> View:
        return View(self.pixels)

    @cached_property
    def is_blank(self) -> bool:
        """Nothing but noise and gentle shading."""
        small = cv2.blur(resize(self.pixels, (96, 96)), (3, 3))
        return bool(cv2.absdiff(small, cv2.blur(small, (11, 11))).max() < BLANK_CONTRAST)


class RecentPhotos:
    """Loads photos, and gives the same object for one of the last pair. Content decides, as a camera reuses names."""

    def __init__(self) -> None:
        self.recent: deque[tuple[bytes | None, LoadedPhoto]] = deque(maxlen=2)

    def __call__(self, image: ImageInput, side: float | None) -> LoadedPhoto:
        is_file = isinstance(image, str | os.PathLike) and os.access(image, os.R_OK) and os.path.isfile(image)
        content = None
        if is_file and (path := Path(image)).stat().st_size < LARGEST_REMEMBERED_FILE:  # type: ignore[arg-type]
            content = path.read_bytes()
        photo = next((photo for known, photo in self.recent if content and known == content), None)
        if photo is None:
            new = LoadedPhoto(image, side)
            twins = (old for _, old in self.recent if old.size == new.size and np.array_equal(old.pixels, new.pixels))
            photo = new if content else next(twins, new)
        self.recent.append((content, photo))
        return photo
