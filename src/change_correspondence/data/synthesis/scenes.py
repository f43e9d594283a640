"""Two views of one photo: from a fixed camera, a moved one, or one far enough away for parallax."""

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import (
    Size,
    box_area,
    cell_centers,
    mask_box,
    project_points,
    resize,
    size_of,
)
from ..photos import Photo, object_mask, read_photo
from .randomness import blend, log_uniform
from .stage import AFTER, BEFORE, MIN_CONTRAST, Stage
from .warps import depth_motion, random_homography, thin_plate, wind


def erase(rng: Generator, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Inpaint coarsely, then borrow fine texture from elsewhere in the photo so that the fill is no smooth smear."""
    hole = cv2.dilate(mask, np.ones((7, 7), np.uint8))
    left, top, right, bottom = mask_box(hole).astype(int)
    window = slice(max(0, top - 10), bottom + 10), slice(max(0, left - 10), right + 10)
    patch, hole = image[window], hole[window]
    size = size_of(patch)
    small = min(size[0], 28), min(size[1], 28)
    small_hole = (cv2.resize(hole, small, interpolation=cv2.INTER_AREA) > 0).astype(np.uint8)
    fill = resize(cv2.inpaint(resize(patch, small), small_hole, 2, cv2.INPAINT_TELEA), size)

    def nearby_texture() -> np.ndarray:
        x, y = (np.array([left, top]) + rng.choice([-1, 0, 1], 2) * size).clip(0, np.subtract(size_of(image), size))
        donor = (slice(y, y + size[1]), slice(x, x + size[0]))
        return cv2.subtract(image[donor], cv2.blur(image[donor], (9, 9)), mask=~mask[donor], dtype=cv2.CV_16S)

    fill = cv2.add(fill, nearby_texture(), dtype=cv2.CV_8U)
    erased = image.copy()
    erased[window] = blend(patch, fill, cv2.blur(hole.astype(np.float32) / 255, (3, 3)))
    return erased


def photo_stage(rng: Generator, photo: Photo, size: Size, camera: str, removals: int) -> Stage:
    """`camera` is "fixed", "moved", "parallax", "thin-plate" or "wide". Up to `removals` of its objects change."""
    pixels = read_photo(photo.path)
    factor = np.divide(size, size_of(pixels)).max() * log_uniform(rng, 1.02, 1.9)
    scene_size = round(pixels.shape[1] * factor), round(pixels.shape[0] * factor)
    scenes = [resize(pixels, scene_size)] * 2
    left, top = rng.integers(0, np.subtract(scene_size, size) + 1)
    window = slice(top, top + size[1]), slice(left, left + size[0])

    plane, parallax = np.eye(3), 0.0
    if camera == "moved":
        plane = random_homography(rng, size, 180 if rng.random() < 0.12 else 20, 1.6, 0.15, 0.08)
    elif camera in ("parallax", "thin-plate"):
        plane, parallax = random_homography(rng, size, 8, 1.25, 0.12, 0.08), log_uniform(rng, 2, 22)
    elif camera == "wide":
        plane, parallax = random_homography(rng, size, 14, 1.35, 0.22, 0.14), log_uniform(rng, 4, 26)
    origins = project_points(cell_centers(size), np.linalg.inv(plane)).astype(np.float32)
    if parallax:
        origins += (thin_plate if camera == "thin-plate" else depth_motion)(rng, size, parallax)
    if rng.random() < 0.35:
        origins += wind(rng, size)
    lookup = cv2.add(origins, (left - 0.5, top - 0.5, 0, 0))

    def view(side: int, scene: np.ndarray, border: int = cv2.BORDER_REFLECT) -> np.ndarray:
        return cv2.remap(scene, lookup, None, cv2.INTER_LINEAR, borderMode=border) if side else scene[window].copy()

    stage = Stage([], origins, plane, parallax, alignable=camera != "wide")
    taken, erased = np.zeros(scene_size[::-1], np.uint8), 0
    for index in rng.permutation(len(photo.objects))[: removals + 1]:
        annotation = photo.objects[index]
        share = annotation["area"] * scene_size[0] / annotation["image_size"][0] * scene_size[1]
        if not 60 < share / annotation["image_size"][1] < 0.22 * size[0] * size[1]:
            continue
        mask = object_mask(annotation, scene_size)
        if cv2.countNonZero(mask) < 0.25 * box_area(mask_box(mask)).clip(1) or cv2.countNonZero(mask & taken):
            continue
        taken |= mask
        if erased < removals:
            side = int(rng.integers(2))
            without = erase(rng, scenes[1 - side], mask)
            if np.max(cv2.mean(cv2.absdiff(scenes[side], without), mask)) > MIN_CONTRAST:
                scenes[1 - side], erased = without, erased + 1
                stage.owners[side][view(side, mask, cv2.BORDER_CONSTANT) > 127] = stage.new_change()
        elif rng.random() < 0.3:  # a decoy: the trace of inpainting, differing between the views, with no change
            scenes = [erase(rng, scene, mask) for scene in scenes]
    stage.views = [view(side, scenes[side]) for side in (BEFORE, AFTER)]
    return stage
