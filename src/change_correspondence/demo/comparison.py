"""One pair that has been through the model, and the pictures and files that the demo makes of it."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from ..drawing import MAX_HEIGHT, draw, shown_photos
from ..geometry import mean_side, rescale, resize, resizing, size_of, warp
from ..io.images import load_image, load_reduced
from ..pipeline import ChangeCorrespondencePipeline
from ..reports.pages import data_uri
from ..result import Result

CROP_SIDE, MOST_CROPS = 168, 60
BROWSER_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".avif")


class Comparison:
    """It keeps the model's output, so that another threshold or ignored area needs no second run."""

    def __init__(self, pipe: ChangeCorrespondencePipeline, paths: Sequence[str], min_size: float | None) -> None:
        self.paths = paths
        self.analysis = pipe.analyse(tuple(paths), min_size=min_size or None)
        self.analysis.inputs.clear()  # the frames are large, and a visitor's comparison is kept for an hour
        self.geometry = self.analysis.prediction.geometry
        self.sizes = self.geometry.photo_sizes
        self.painted: np.ndarray | None = None  # a mask of any size over the before photo, of what to ignore
        self.scratch = TemporaryDirectory(prefix="change-correspondence-")  # it goes when this object does

    def result(self, threshold: float) -> Result:
        options: dict = {"threshold": threshold}
        if self.painted is not None:
            options["ignore"] = (
                cv2.resize(self.painted.view(np.uint8), self.sizes[0], interpolation=cv2.INTER_NEAREST) > 0
            )
        return self.analysis.result(**options)

    def saved(self, picture: Image.Image, name: str) -> str:
        picture.save(path := Path(self.scratch.name, name), quality=92)
        return str(path)

    def downloads(self, result: Result) -> tuple[str, str]:
        """The result as a JSON file, and as a picture."""
        (path := Path(self.scratch.name, "changes.json")).write_text(json.dumps(result, indent=2))
        return str(path), self.saved(draw(self.paths[0], self.paths[1], result), "changes.jpg")

    def aligned_views(self) -> tuple[Image.Image, Image.Image]:
        """The before photo, and the after photo warped onto it."""
        (before, after), matrix = map(preview, self.paths), self.geometry.homography
        if matrix is None:
            return Image.fromarray(before), Image.fromarray(resize(after, size_of(before)))
        between = resizing(self.sizes[1], size_of(after)) @ matrix @ resizing(size_of(before), self.sizes[0])
        return Image.fromarray(before), Image.fromarray(warp(after, np.linalg.inv(between), size_of(before)))

    def crops(self, result: Result) -> list[list[str]]:
        """For each change, a square around its box in each photo, as data URIs."""
        if not result["changes"]:
            return []
        pixels, boxes = shown_photos(self.paths, result, 3 * mean_side(self.geometry.frame_size))
        photos = [Image.fromarray(photo) for photo in pixels]
        return [[data_uri(crop(*each)) for each in zip(photos, pair, strict=True)] for pair in boxes[:MOST_CROPS]]


def displayable(path: str) -> str | None:
    """Checks an upload. If browsers cannot show its format, gives the path of a PNG with the same pixels."""
    if Path(path).suffix.lower() in BROWSER_SUFFIXES:
        preview(path)
        return None
    Image.fromarray(load_image(path)).save(copy := f"{path}.png", compress_level=1)
    return copy


def preview(path: str) -> np.ndarray:
    pixels = load_reduced(path, 0.75 * MAX_HEIGHT)[0]
    return rescale(pixels, min(1, MAX_HEIGHT / mean_side(size_of(pixels))))


def crop(photo: Image.Image, box: np.ndarray) -> Image.Image:
    center, reach = (box[:2] + box[2:]) / 2, 0.65 * max(8, *box[2:] - box[:2])
    return photo.crop((*center - reach, *center + reach)).resize((CROP_SIDE, CROP_SIDE))
