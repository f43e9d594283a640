"""Two views of one photo, as if the camera had stayed or moved; or two real views of a place."""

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
    scaling,
    size_of,
    translation,
    warp,
)
from ..annotations import object_mask
from ..photos import PhotoCollection, read_photo
from ..places import TwoViews
from .backdrops import random_backdrop
from .randomness import log_uniform
from .stage import AFTER, BEFORE, MIN_CONTRAST, Stage
from .warps import depth_motion, random_homography, thin_plate, wind

BACKDROP_SHARE = 0.14


def photo_stage(rng: Generator, photos: PhotoCollection, size: Size, camera: str, removals: int) -> Stage:
    """`camera` is "fixed", "moved", "parallax", "thin-plate" or "wide". Up to `removals` of its objects change."""
    photo = photos.random_photo(rng)
    pixels, objects = read_photo(photo.path), photo.objects
    if photos.has_masks and rng.random() < BACKDROP_SHARE:  # a user's own photos are the background that matters
        pixels, objects = random_backdrop(rng, photos, (size[0] * 5 // 4, size[1] * 5 // 4)), []
    factor = np.divide(size, size_of(pixels)).max() * log_uniform(rng, 1.02, 1.6)
    scene_size = round(pixels.shape[1] * factor), round(pixels.shape[0] * factor)
    scenes = [resize(pixels, scene_size)] * 2
    left, top = rng.integers(0, np.subtract(scene_size, size) + 1)
    window = slice(top, top + size[1]), slice(left, left + size[0])

    homography, parallax = np.eye(3), 0.0
    if camera == "moved":
        homography = random_homography(rng, size, 180 if rng.random() < 0.12 else 20, 1.6, 0.15, 0.08)
    elif camera in ("parallax", "thin-plate"):
        homography, parallax = random_homography(rng, size, 8, 1.25, 0.12, 0.08), log_uniform(rng, 2, 28)
    elif camera == "wide":
        homography, parallax = random_homography(rng, size, 14, 1.35, 0.22, 0.14), log_uniform(rng, 4, 34)
    origins = project_points(cell_centers(size), np.linalg.inv(homography)).astype(np.float32)
    if parallax:
        origins += (thin_plate if camera == "thin-plate" else depth_motion)(rng, size, parallax)
    if rng.random() < 0.35:
        origins += wind(rng, size)
    lookup = cv2.add(origins, (left - 0.5, top - 0.5, 0, 0))

    def view(side: int, scene: np.ndarray, border: int = cv2.BORDER_REFLECT) -> np.ndarray:
        return cv2.remap(scene, lookup, None, cv2.INTER_LINEAR, borderMode=border) if side else scene[window].copy()

    stage = Stage([], origins, homography, parallax, alignable=camera != "wide")
    taken, erased = np.zeros(scene_size[::-1], np.uint8), 0
    for index in rng.permutation(len(objects))[: removals + 1]:
        annotation = objects[index]
        share = annotation["area"] * scene_size[0] / annotation["image_size"][0] * scene_size[1]
        if not 60 < share / annotation["image_size"][1] < 0.22 * size[0] * size[1]:
            continue
        mask = object_mask(annotation, scene_size)
        if cv2.countNonZero(mask) < 0.25 * box_area(mask_box(mask)).clip(1) or cv2.countNonZero(mask & taken):
            continue
        taken |= mask
        if erased < removals:
            side = int(rng.integers(2))
            without = photos.inpaint(rng, scenes[1 - side], mask)
            if np.max(cv2.mean(cv2.absdiff(scenes[side], without), mask)) > MIN_CONTRAST:
                scenes[1 - side], erased = without, erased + 1
                stage.owners[side][view(side, mask, cv2.BORDER_CONSTANT) > 127] = stage.new_change()
        elif rng.random() < 0.3:  # a decoy: the trace of inpainting, differing between the views, with no change
            scenes = [photos.inpaint(rng, scene, mask) for scene in scenes]
    stage.views = [view(side, scenes[side]) for side in (BEFORE, AFTER)]
    return stage


def place_stage(rng: Generator, views: TwoViews, size: Size) -> Stage:
    """A crop of each real view, around about the same spot."""
    zoom = log_uniform(rng, 1, 1.1 if views.origins is None else 1.7)
    center = np.multiply(size_of(views.before), rng.uniform(0.3, 0.7, 2))
    centers = center, project_points(center, views.homography) + rng.normal(0, 20, 2)
    crops, pictures = [], []
    for photo, center in zip((views.before, views.after), centers, strict=True):
        factor = zoom * np.divide(size, size_of(photo)).max()
        reach = np.divide(size, 2 * factor)
        corner = center.clip(reach, size_of(photo) - reach) - reach
        crops.append(scaling(factor, factor) @ translation(*-corner))
        smooth = cv2.GaussianBlur(photo, (3, 3), 0.4 / factor) if factor < 0.8 else photo
        pictures.append(warp(smooth, crops[-1], size, cv2.BORDER_REPLICATE))

    homography = crops[AFTER] @ views.homography @ np.linalg.inv(crops[BEFORE])
    on_plane = project_points(cell_centers(size), np.linalg.inv(homography)).astype(np.float32)
    if views.origins is None:
        middle = np.zeros(size[::-1], bool)
        middle[size[1] // 3 : -size[1] // 4, size[0] // 3 : -size[0] // 3] = True
        return Stage(pictures, on_plane, homography, 20, alignable=False, ground=middle, is_mapped=False)
    cropped_origins = warp(views.origins, crops[AFTER], size, cv2.BORDER_REPLICATE)
    origins = project_points(cropped_origins, crops[BEFORE]).astype(np.float32)
    parallax = float(np.quantile(np.abs(origins - on_plane)[::8, ::8], 0.85).clip(2, 25))
    return Stage(pictures, origins, homography, parallax, alignable=rng.random() < 0.75)
