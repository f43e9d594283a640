"""Source photos to synthesise pairs from, with or without object masks."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from ..geometry import mask_box, rescale, size_of
from ..io.folders import list_photos
from ..io.images import RAW_SUFFIXES, load_reduced
from .annotations import Annotation, from_mask_file, is_pasteable, object_mask, patches
from .rows import naming
from .synthesis.inpainting import classical_fill

VALIDATION_ONE_IN = 14
LONGEST_PHOTO_SIDE, LONGEST_CUTOUT_SIDE = 640, 224
CUTOUT_TRIES = 200


class Photo(NamedTuple):
    """It has `annotations`, or `mask_files`, or neither."""

    path: Path
    name: str
    annotations: list[Annotation] | None = None
    mask_files: tuple[Path, ...] | None = None
    license: str = ""

    def label_bytes(self) -> bytes:
        """It differs once the photo's annotations or masks have been edited."""
        return json.dumps([self.annotations, [file.stat().st_size for file in self.mask_files or ()]]).encode()

    @property
    def objects(self) -> list[Annotation]:
        return found_objects(self.path, self.name, self.mask_files) if self.annotations is None else self.annotations


class PhotoCollection:
    """Any folder of photos. Masks are COCO's `instances.json` beside `images/`, or Open Images' files in `masks/`.

    A photo's name decides whether its `split` is "train" or "validation", and its objects go with it; "all" is both.
    `inpaint` takes a generator, a photo and a 0 or 255 mask, and gives the photo without what is masked.
    """

    def __init__(
        self, folder: str | Path, split: str = "train", inpaint: Callable[..., np.ndarray] = classical_fill
    ) -> None:
        folder = Path(folder)
        found = coco_photos(folder) if (folder / "instances.json").is_file() else loose_photos(folder)
        self.photos = [photo for photo in found if split in ("all", split_of(photo.name))]
        if not self.photos:
            raise ValueError(f"{folder} has no photos" + (f" in the {split} split" if found else ""))
        self.has_masks = self.photos[0].annotations is not None or self.photos[0].mask_files is not None
        self.inpaint = inpaint
        self.used: list[Photo] | None = None
        self.objects = [(photo, x) for photo in self.photos for x in photo.annotations or () if is_pasteable(x)]
        # Common categories stay the most common, without crowding out the rest.
        counts = Counter(annotation["category_id"] for _, annotation in self.objects)
        weights = np.array([counts[annotation["category_id"]] ** -0.25 for _, annotation in self.objects])
        self.cumulative_weights = np.cumsum(weights / weights.sum())

    def recording(self) -> Self:
        """A copy that lists in `used` each photo that it hands out."""
        recorder = copy(self)
        recorder.used = []
        return recorder

    def note(self, photo: Photo) -> Photo:
        if self.used is not None:
            self.used.append(photo)
        return photo

    def random_photo(self, rng: np.random.Generator) -> Photo:
        return self.note(self.photos[rng.integers(len(self.photos))])

    def random_cutout(self, rng: np.random.Generator) -> np.ndarray:
        """An object as an RGBA image."""
        if self.objects:
            photo, annotation = self.objects[np.searchsorted(self.cumulative_weights[:-1], rng.random())]
        else:
            photo, annotation = self.random_object(rng, is_pasteable)
        return cut_out(self.note(photo).path, json.dumps(annotation))

    def random_object(self, rng: np.random.Generator, suits: Callable[[Annotation], bool]) -> tuple[Photo, Annotation]:
        for _ in range(CUTOUT_TRIES):
            photo = self.photos[rng.integers(len(self.photos))]
            if suitable := list(filter(suits, photo.objects)):
                return photo, suitable[rng.integers(len(suitable))]
        raise ValueError(f"{CUTOUT_TRIES} photos in a row had no object of a size to use")


def split_of(name: str) -> str:
    return "train" if zlib.crc32(name.encode(errors="replace")) % VALIDATION_ONE_IN else "validation"


def coco_photos(folder: Path) -> list[Photo]:
    with naming(str(folder / "instances.json")):
        coco, annotations = json.loads((folder / "instances.json").read_bytes()), defaultdict(list)
        for annotation in coco["annotations"]:
            if annotation.get("segmentation") and not annotation.get("iscrowd"):
                annotations[annotation["image_id"]].append(annotation)
        terms = {entry["id"]: f"{entry['name']} {entry.get('url', '')}".strip() for entry in coco.get("licenses", [])}
        return [
            Photo(
                folder / "images" / image["file_name"],
                image["file_name"],
                [x | {"image_size": (image["width"], image["height"])} for x in annotations[image["id"]]],
                license=terms.get(image.get("license"), ""),
            )
            for image in coco["images"]
        ]


def loose_photos(folder: Path) -> list[Photo]:
    """Open Images names a mask `<photo>_<class>_<box>.png`."""
    names = {
        path: path.relative_to(folder).as_posix()
        for path in list_photos(folder)
        if path.suffix.lower() not in RAW_SUFFIXES
    }
    stems = {path.stem for path, name in names.items() if not name.startswith("masks/")}
    masks = defaultdict(list)
    for path in (path for path, name in names.items() if name.startswith("masks/")):
        masks[owner_of(path.stem, stems)].append(path)
    if not masks:
        return [Photo(path, name) for path, name in names.items()]
    photos = [Photo(path, name, None, tuple(masks[path.stem])) for path, name in names.items() if path.stem in masks]
    if not (photos := [photo for photo in photos if not photo.name.startswith("masks/")]):
        raise ValueError(f"{folder / 'masks'}: no mask is named <photo>_<class>_<box>.png after one of the photos")
    return photos


def owner_of(mask: str, photos: set[str]) -> str:
    """The longest start of a mask's name that names a photo. Both photos and classes may have `_` in their names."""
    words = mask.split("_")
    starts = ("_".join(words[:count]) for count in range(len(words), 0, -1))
    return next((start for start in starts if start in photos), mask)


@lru_cache(maxsize=512)
def found_objects(path: Path, name: str, mask_files: tuple[Path, ...] | None) -> list[Annotation]:
    if mask_files is None:
        return patches(np.random.default_rng(zlib.crc32(name.encode(errors="replace"))), read_photo(path))
    return [from_mask_file(file, size_of(read_photo(path))) for file in mask_files]


@lru_cache(maxsize=512)
def read_photo(path: Path) -> np.ndarray:
    """The cached pixels: copy them before drawing."""
    return shrink(load_reduced(path, LONGEST_PHOTO_SIDE)[0], LONGEST_PHOTO_SIDE)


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
    return rescale(image, min(1, longest_side / max(size_of(image))))
