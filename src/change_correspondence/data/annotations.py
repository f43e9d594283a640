"""The objects of a source photo, as COCO-format annotations that also hold their `image_size`."""

import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from ..geometry import Size, mask_box, size_of
from ..io.masks import load_mask

Annotation = dict[str, Any]
PATCHES_A_PHOTO = 12


def object_mask(annotation: Annotation, size: Size) -> np.ndarray:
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


def is_pasteable(annotation: Annotation) -> bool:
    """Large and solid enough to read as an object, and not a surface that runs out of the frame."""
    x, y, width, height = annotation["bbox"]
    frame_width, frame_height = annotation["image_size"]
    cut_sides = (x < 2) + (y < 2) + (x + width > frame_width - 2) + (y + height > frame_height - 2)
    is_wide_enough = min(width, height) >= max(12, max(frame_width, frame_height) / 60)
    return annotation["area"] > max(350, 0.28 * width * height) and is_wide_enough and cut_sides < 2


def from_mask(mask: np.ndarray) -> Annotation:
    left, top, right, bottom = mask_box(mask).tolist()
    encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return {
        "segmentation": encoded | {"counts": encoded["counts"].decode()},
        "bbox": [left, top, right - left, bottom - top],
        "area": int(np.count_nonzero(mask)),
        "image_size": size_of(mask),
    }


def from_mask_file(path: Path, size: Size) -> Annotation:
    """Open Images' masks have another resolution than their photos."""
    return from_mask(cv2.resize(load_mask(path).view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT))


def patches(rng: np.random.Generator, photo: np.ndarray) -> list[Annotation]:
    """Stand-ins for objects in a photo without masks: regions grown from random points up to the nearest edges."""
    size, smooth, found = np.array(size_of(photo)), cv2.blur(photo, (3, 3)), []
    for _ in range(PATCHES_A_PHOTO):
        reach = (size.min() * rng.uniform(0.06, 0.2) * rng.uniform(0.7, 1.4, 2)).astype(int).clip(4)
        left, top = rng.integers(0, size - 2 * reach)
        window = slice(top, top + 2 * reach[1] + 1), slice(left, left + 2 * reach[0] + 1)
        markers = np.ones(2 * reach[::-1] + 1, np.int32)
        for label, share in (0, 0.95), (2, 0.4):
            cv2.ellipse(markers, reach.tolist(), (reach * share).astype(int).tolist(), 0, 0, 360, label, -1)
        mask = np.zeros(photo.shape[:2], bool)
        mask[window] = cv2.watershed(smooth[window].copy(), markers) == 2
        found.append(from_mask(mask))
    return found
