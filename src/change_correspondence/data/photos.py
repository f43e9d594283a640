"""Source photos with COCO-format object masks."""

import json
import warnings
import zlib
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from ..geometry import mask_box, resize, size_of
from ..images import load_image

Annotation = dict[str, Any]
VALIDATION_ONE_IN = 14
LONGEST_PHOTO_SIDE, LONGEST_CUTOUT_SIDE = 640, 224


class Photo(NamedTuple):
    path: Path
    objects: list[Annotation]


class PhotoCollection:
    """A folder with `images/` and `instances.json`. A photo's name decides its split, and its objects go with it."""

    def __init__(self, folder: str | Path, split: Literal["train", "validation"] = "train") -> None:
        folder = Path(folder)
        coco = json.loads((folder / "instances.json").read_bytes())
        annotations = defaultdict(list)
        for annotation in coco["annotations"]:
            if not annotation.get("iscrowd"):
                annotations[annotation["image_id"]].append(annotation)

        self.photos: list[Photo] = []
        self.objects: list[tuple[Photo, Annotation]] = []
        for image in coco["images"]:
            if (zlib.crc32(image["file_name"].encode()) % VALIDATION_ONE_IN == 0) == (split == "validation"):
                size = image["width"], image["height"]
                objects = [annotation | {"image_size": size} for annotation in annotations[image["id"]]]
                photo = Photo(folder / "images" / image["file_name"], objects)
                self.photos.append(photo)
                self.objects += [(photo, annotation) for annotation in objects if is_pasteable(annotation)]
        if len(self.photos) < 2 or not self.objects:
            raise ValueError(f"{folder}: the {split} split needs at least two photos and one well-masked object")

        # Common categories stay the most common, without crowding out the rest.
        counts = Counter(annotation["category_id"] for _, annotation in self.objects)
        weights = np.array([counts[annotation["category_id"]] ** -0.15 for _, annotation in self.objects])
        self.cumulative_weights = np.cumsum(weights / weights.sum())

    def random_photo(self, rng: np.random.Generator) -> Photo:
        return self.photos[rng.integers(len(self.photos))]

    def random_cutout(self, rng: np.random.Generator) -> np.ndarray:
        """An object as an RGBA image."""
        photo, annotation = self.objects[np.searchsorted(self.cumulative_weights[:-1], rng.random())]
        return cut_out(photo.path, json.dumps(annotation))


def is_pasteable(annotation: Annotation) -> bool:
    """Large and solid enough to read as an object, and not a surface that runs out of the frame."""
    x, y, width, height = annotation["bbox"]
    frame_width, frame_height = annotation["image_size"]
    cut_sides = (x < 2) + (y < 2) + (x + width > frame_width - 2) + (y + height > frame_height - 2)
    return annotation["area"] > max(350, 0.28 * width * height) and min(width, height) >= 12 and cut_sides < 2


@lru_cache(maxsize=2048)
def read_photo(path: Path) -> np.ndarray:
    """The cached pixels: copy them before drawing."""
    return shrink(load_image(path), LONGEST_PHOTO_SIDE)


def object_mask(annotation: Annotation, size: tuple[int, int]) -> np.ndarray:
    """The object's 0 or 255 mask on its photo, resized to `size`."""
    width, height = annotation["image_size"]
    shape = annotation["segmentation"]
    if isinstance(shape, list):
        shape = coco_mask.merge(coco_mask.frPyObjects(shape, height, width))
    elif isinstance(shape["counts"], list):
        shape = coco_mask.frPyObjects(shape, height, width)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pycocotools under NumPy 2
        mask = cv2.transpose(coco_mask.decode(shape).T)
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT) * 255


@lru_cache(maxsize=8192)
def cut_out(path: Path, annotation_json: str) -> np.ndarray:
    image = read_photo(path)
    mask = object_mask(json.loads(annotation_json), size_of(image))
    # Scraps of an occluded object would stretch its box over empty space.
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(mask)
    mask = (pieces == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax()).astype(np.uint8) * 255
    left, top, right, bottom = mask_box(mask).astype(int)
    return shrink(np.dstack([image[top:bottom, left:right], mask[top:bottom, left:right]]), LONGEST_CUTOUT_SIDE)


def shrink(image: np.ndarray, longest_side: int) -> np.ndarray:
    factor = min(1, longest_side / max(size_of(image)))
    return resize(image, (max(1, round(image.shape[1] * factor)), max(1, round(image.shape[0] * factor))))
