"""One pair that has been through the model, and the pictures that the demo shows of it."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from ..drawing import MAX_HEIGHT, shown_photos
from ..geometry import resize, resizing, size_of, warp
from ..images import load_reduced
from ..pipeline import ChangeCorrespondencePipeline
from ..postprocessing import Result
from .pages import data_uri

CROP_SIDE, MOST_CROPS = 168, 60


class Comparison:
    """It keeps the model's output, so that another threshold or ignored area needs no second run."""

    def __init__(self, pipe: ChangeCorrespondencePipeline, paths: Sequence[str], min_size: float | None) -> None:
        self.pipe, self.paths = pipe, paths
        self.inputs = pipe.preprocess(tuple(paths), **{"min_size": min_size} if min_size else {})
        self.outputs = pipe.forward(self.inputs)
        del self.inputs["pixel_values"]
        self.sizes = [tuple(size) for size in self.inputs["photo_sizes"][0].tolist()]
        self.painted: np.ndarray | None = None  # a mask of any size over the before photo, of what to ignore
        self.scratch = TemporaryDirectory()  # it goes when this object does

    def result(self, threshold: float) -> Result:
        options: dict = {"threshold": threshold}
        if self.painted is not None:
            options["ignore"] = cv2.resize(self.painted.view(np.uint8), self.sizes[0], interpolation=cv2.INTER_NEAREST)
        return self.pipe.postprocess((self.outputs, self.inputs), **options)[0]

    def download(self, name: str) -> Path:
        return Path(self.scratch.name, name)

    def aligned_views(self, result: Result) -> tuple[np.ndarray, np.ndarray]:
        """The before photo, and the after photo warped onto it."""
        before, after = (preview(path) for path in self.paths)
        if (matrix := result["alignment"]["matrix"]) is None:
            return before, resize(after, size_of(before))
        between = resizing(self.sizes[1], size_of(after)) @ matrix @ resizing(size_of(before), self.sizes[0])
        return before, warp(after, np.linalg.inv(between), size_of(before))

    def crops(self, result: Result) -> list[list[str]]:
        """For each change, a square around its box in each photo, as data URIs."""
        if not result["changes"]:
            return []
        pixels, boxes = shown_photos(self.paths, result, 2 * self.inputs["pixel_mask"].numel() ** 0.5)
        photos = [Image.fromarray(photo) for photo in pixels]
        return [[data_uri(crop(*each)) for each in zip(photos, pair, strict=True)] for pair in boxes[:MOST_CROPS]]


def preview(path: str) -> np.ndarray:
    pixels = load_reduced(path, MAX_HEIGHT)[0]
    factor = min(1, MAX_HEIGHT / np.sqrt(np.prod(size_of(pixels))))
    return resize(pixels, (round(pixels.shape[1] * factor), round(pixels.shape[0] * factor)))


def crop(photo: Image.Image, box: np.ndarray) -> Image.Image:
    center, reach = (box[:2] + box[2:]) / 2, 0.65 * max(8, *box[2:] - box[:2])
    return photo.crop((*center - reach, *center + reach)).resize((CROP_SIDE, CROP_SIDE))
