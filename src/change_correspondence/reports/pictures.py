"""The pictures that a page shows of one pair, as data URIs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ..drawing import draw_panel, marks_of
from ..findings import Finding, findings
from ..geometry import coverage, fitted, resize, resizing, size_of, smoothly_warped
from ..io.images import ImageInput, load_reduced
from ..result import Result
from .pages import data_uri

CLOSE_UP_SIDE, MOST_CLOSE_UPS = 200, 24
CLOSE_UP_REACH = 0.75  # of a box's longer side, from its centre


class CloseUp(NamedTuple):
    finding: Finding
    before: str
    after: str


class PairPictures:
    """`side` is the size of the overviews, in pixels squared."""

    def __init__(self, images: Sequence[ImageInput], result: Result, side: float) -> None:
        self.result, self.side, self.findings = result, side, findings(result)
        loaded = [load_reduced(image, 2 * side if self.findings else side) for image in images]
        self.photos = [pixels for pixels, _ in loaded]
        self.sizes = [size for _, size in loaded]

    def overviews(self) -> list[str]:
        """Both photos, with their boxes."""
        marks = marks_of(self.result, with_words=False)
        return [
            data_uri(draw_panel(photo, size, side, marks, self.shown_size(side)[1]))
            for side, (photo, size) in enumerate(zip(self.photos, self.sizes, strict=True))
        ]

    def aligned(self) -> tuple[np.ndarray, np.ndarray]:
        """The before photo, and the after photo laid onto it; or stretched over it, if no homography fits."""
        size, matrix = self.shown_size(0), self.result["alignment"]["matrix"]
        to_before = resizing(self.sizes[1], self.sizes[0]) if matrix is None else np.linalg.inv(matrix)
        transform = resizing(self.sizes[0], size) @ to_before @ resizing(size_of(self.photos[1]), self.sizes[1])
        shared = coverage(size_of(self.photos[1]), transform, size)
        return resize(self.photos[0], size), smoothly_warped(self.photos[1], transform, size) * shared[..., None]

    def flipped(self) -> str:
        """What to show in place of the first overview, to flip between the photos."""
        after = self.aligned()[1]
        return data_uri(draw_panel(after, self.sizes[0], 0, marks_of(self.result, with_words=False), len(after)))

    def close_ups(self) -> list[CloseUp]:
        pictures = [Image.fromarray(photo) for photo in self.photos] if self.findings else []
        return [
            CloseUp(finding, *(close_up(*each) for each in zip(pictures, self.sizes, finding.boxes, strict=True)))
            for finding in self.findings[:MOST_CLOSE_UPS]
        ]

    def shown_size(self, side: int) -> tuple[int, int]:
        return fitted(self.sizes[side], self.side)


def thumbnail(image: ImageInput, side: float) -> str:
    pixels, size = load_reduced(image, side)
    return data_uri(Image.fromarray(resize(pixels, fitted(size, side))))


def close_up(picture: Image.Image, size: tuple[int, int], box: np.ndarray) -> str:
    """A square around a box, which is in pixels of the photo's full `size`."""
    box = box * picture.width / size[0]
    reach = CLOSE_UP_REACH * max(16, *box[2:] - box[:2])
    margin = np.minimum(reach, np.divide(picture.size, 2))
    center = ((box[:2] + box[2:]) / 2).clip(margin, picture.size - margin)
    square = picture.crop((*center - reach, *center + reach)).resize((CLOSE_UP_SIDE, CLOSE_UP_SIDE))
    in_square = (box - np.tile(center - reach, 2)) * CLOSE_UP_SIDE / (2 * reach)
    ImageDraw.Draw(square).rectangle((in_square + np.array([-3, -3, 3, 3])).tolist(), outline="white")
    return data_uri(square)
