"""The kinds of dataset that `synthesize` makes. All but the default follow a published recipe."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import Size, mean_side, rescale, resize, rotation, scaling, size_of, translation
from ..annotations import Annotation, object_mask
from ..augmentation import random_views, warped_views
from ..photos import PhotoCollection, read_photo
from ..schema import LabelledChange, LabelledPair
from . import marks
from .pairs import training_pair
from .randomness import log_uniform
from .stage import Sprite

OPENIMAGES_AREA = (0.01, 0.04)  # of the photo, taken up by the object's box
OPENIMAGES_TURN = 10
SMALLEST_CROP = 0.8
VIEW_TRIES = 20


def openimages_inpainted(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    """One small object removed; one of the photos turned a little, and both cropped."""
    photo, annotation = photos.random_object(rng, lambda x: OPENIMAGES_AREA[0] <= box_share(x) <= OPENIMAGES_AREA[1])
    pixels = with_area(read_photo(photos.note(photo).path), size)
    mask = object_mask(annotation, size_of(pixels))
    pair = LabelledPair(pixels, photos.inpaint(rng, pixels, mask), [outlined("removed", mask)], np.eye(3))
    full = np.array(size_of(pixels))
    for _ in range(VIEW_TRIES):
        turns = rng.permutation([0, rng.uniform(-OPENIMAGES_TURN, OPENIMAGES_TURN)])
        crops = (full * rng.uniform(SMALLEST_CROP, 1, (2, 2))).astype(int)
        matrices = [
            translation(*full / 2 - rng.integers(full - crop + 1)) @ rotation(turn) @ translation(*-full / 2)
            for turn, crop in zip(turns, crops, strict=True)
        ]
        if (views := warped_views(pair, matrices, [tuple(crop) for crop in crops.tolist()])).changes:
            return views
    return pair


def coco_inpainted(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    """Two versions of a photo that lack different objects, or another photo's objects pasted in; then CYWS's warps."""

    def with_masks(size_for: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
        photo, _ = photos.random_object(rng, lambda annotation: box_share(annotation) > 0.001)
        pixels = size_for(read_photo(photos.note(photo).path))
        masks = (object_mask(annotation, size_of(pixels)) for annotation in photo.objects)
        return pixels, [mask for mask in masks if mask.any()]

    pixels, masks = with_masks(lambda photo: with_area(photo, size))
    if rng.random() < 0.5:
        is_gone = rng.random((2, len(masks))) < 0.4
        is_gone[:, rng.integers(len(masks))] = rng.permutation([False, True])
        holes = [np.max(np.array(masks)[row], 0, initial=0) for row in is_gone]
        views = [photos.inpaint(rng, pixels, hole) if hole.any() else pixels for hole in holes]
        kinds = [None if before == after else "removed" if after else "added" for before, after in is_gone.T]
    else:
        donor, masks = with_masks(lambda photo: resize(photo, size_of(pixels)))
        views, kinds = [pixels, np.where(np.max(masks, 0)[..., None], donor, pixels)], ["added"] * len(masks)
        if rng.random() < 0.5:
            views, kinds = views[::-1], ["removed"] * len(masks)
    changes = [outlined(kind, mask) for kind, mask in zip(kinds, masks, strict=True) if kind]
    return random_views(rng, LabelledPair(views[0], views[1], changes, np.eye(3)))


def synthetic_text(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    """Words written on a photo, as in Synthtext-Change, but flat: that followed each surface's depth."""
    before = with_area(read_photo(photos.random_photo(rng).path), size)
    after, taken, changes = before.copy(), np.zeros(before.shape[:2], bool), []
    for _ in range(rng.integers(1, 9)):
        word, frame = marks.text(rng), np.array(size_of(before))
        scale = log_uniform(rng, 0.04, 0.12) * frame.min() / len(word)
        pose = translation(*rng.uniform(0.05, 0.8, 2) * frame) @ rotation(rng.normal(0, 12)) @ scaling(scale, scale)
        sprite = Sprite.place(word, pose, size_of(before))
        if sprite and sprite.solid.any() and not taken[sprite.window].any():
            is_light = np.mean(after[sprite.window]) > 128
            sprite.color = sprite.color // 3 + np.uint8(0 if is_light else 170)
            sprite.draw(after)
            taken[sprite.window], mask = True, np.zeros(taken.shape, np.uint8)
            mask[sprite.window] = sprite.solid
            changes.append(outlined("added", mask))
    return LabelledPair(before, after, changes, np.eye(3))


def box_share(annotation: Annotation) -> float:
    return float(np.prod(annotation["bbox"][2:]) / np.prod(annotation["image_size"]))


def with_area(photo: np.ndarray, size: Size) -> np.ndarray:
    """In its own shape, with as many pixels as `size`."""
    return rescale(photo, mean_side(size) / mean_side(size_of(photo)))


def outlined(kind: str, mask: np.ndarray) -> LabelledChange:
    hull = cv2.convexHull(cv2.findNonZero(mask)).reshape(-1, 1, 2)
    return LabelledChange.around(kind, (hull + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])).reshape(-1, 2))


PRESETS: dict[str, Callable[[Generator, PhotoCollection, Size], LabelledPair]] = {
    "default": training_pair,
    "openimages-inpainted": openimages_inpainted,
    "coco-inpainted": coco_inpainted,
    "text": synthetic_text,
}
