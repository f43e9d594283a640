"""Photos decoded for comparison, and reused when one comes up again."""

import os
from collections import deque
from functools import cached_property
from pathlib import Path

import numpy as np

from ..geometry import project_boxes, resizing, size_of, visible_box
from ..io.images import ImageInput, fetched, load_reduced
from ..matching.keypoints import View

LARGEST_REMEMBERED_FILE = 2**26


class LoadedPhoto:
    """`pixels` may be fewer than the photo's `size`, but are at least `side` squared."""

    def __init__(self, image: ImageInput, side: float | None) -> None:
        self.source = fetched(image)
        self.pixels, self.size = load_reduced(self.source, side)
        self.to_pixels = resizing(self.size, size_of(self.pixels))

    @cached_property
    def view(self) -> View:
        return View(self.pixels)

    @cached_property
    def to_view(self) -> np.ndarray:
        return self.view.from_photo @ self.to_pixels

    def crop(self, box: np.ndarray) -> np.ndarray:
        """The decoded pixels in a box, which is in the photo's full pixels."""
        scaled = visible_box(project_boxes(box, self.to_pixels), size_of(self.pixels))
        left, top, right, bottom = np.floor(scaled + 0.5).astype(int)
        return self.pixels[top:bottom, left:right]

    def at_least(self, side: float) -> np.ndarray:
        """`side` squared pixels, or all that there are. The file is decoded again if `pixels` are too few."""
        width, height = size_of(self.pixels)
        if (width, height) == self.size or width * height >= side**2:
            return self.pixels
        return load_reduced(self.source, side)[0]


LoadedPair = tuple[LoadedPhoto, LoadedPhoto]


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
            photo.source = content or photo.source  # the file may be overwritten before it is decoded again
        self.recent.append((content, photo))
        return photo
