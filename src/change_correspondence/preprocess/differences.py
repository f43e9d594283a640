"""Finds changes by subtraction, in pairs where all else is equal: screenshots, pages, copies and very steady scenes.

A difference is judged against the pair's own noise, so an ordinary pair of photos gives nothing here.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from ..geometry import (
    Size,
    coverage,
    local_scale,
    mean_side,
    project_boxes,
    resize,
    resizing,
    size_of,
    smoothly_warped,
    visible_box,
)
from ..matching.alignment import refined
from ..result import Change
from .loading import LoadedPair
from .merging import without_repeats
from .residual import Residual, residual

SIDES_TRIED = (360, 1500, 4000)  # each level has this many pixels squared, if the photos do
MOST_NOISE = 12  # levels; above it no difference could stand out
MOST_NOISE_TO_LOOK_CLOSER = 3
EVEN_ODDS_RATIO = 16  # a speck of this many times the noise scores 0.5
HAND_HELD_RATIO = 35  # the same for a camera that moved, which also shifts reflections
LEAST_RATIO = 8
OUTLINE_RATIO = 4
GAP = 0.014  # of the view's side; nearer differences are one change
LEAST_PIXELS = 6
SPECK, MOST_SPECKS = 3e-4, 10  # a difference that covers more of the view than a speck is likelier to be real
CAPTION_BAND = 0.1  # of the shorter side, at the top and the bottom, where cameras draw their clocks


def find_differences(photos: LoadedPair, homography: np.ndarray) -> list[Change]:
    """`homography` maps the first photo to the second at their full sizes."""
    found: list[Change] = []
    for size in level_sizes(photos, homography):
        transforms, views, shared = aligned_views(photos, homography, size)
        if shared.mean() < 0.1:
            break
        left = residual(views[0], views[1], shared)
        if left.noise > MOST_NOISE:
            break
        is_still = np.allclose(homography, resizing(photos[0].size, photos[1].size))
        is_copied = is_copy(views[0], views[1])
        may_have_clock = is_still and not is_copied
        finer = [
            Change(score, kind, in_photos(box, transforms, photos))
            for score, kind, box in regions(
                left, is_copied, EVEN_ODDS_RATIO if is_still or is_copied else HAND_HELD_RATIO
            )
            if not (may_have_clock and is_caption(box, size))
        ]
        found = without_repeats(finer, found)
        if left.noise > MOST_NOISE_TO_LOOK_CLOSER and not finer:
            break
    return found


def level_sizes(photos: LoadedPair, homography: np.ndarray) -> Iterator[Size]:
    """Ever larger sizes of the first photo, up to the detail that both photos have."""
    width, height = photos[0].size
    finest = min(1, local_scale(homography, np.array([width, height]) / 2))
    for side in SIDES_TRIED:
        factor = side / mean_side((width, height))
        is_last = factor > 0.8 * finest
        factor = finest if is_last else factor
        yield max(1, round(width * factor)), max(1, round(height * factor))
        if is_last:
            return


def aligned_views(
    photos: LoadedPair, homography: np.ndarray, size: Size
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """Each photo's transform into a frame of `size`, its view there, and where both have pixels."""
    first, second = photos
    pixels = [photo.at_least(mean_side(size)) for photo in photos]
    transforms = [resizing(first.size, size), resizing(first.size, size) @ np.linalg.inv(homography)]
    view = resize(pixels[0], size)
    if np.allclose(transforms[1], resizing(second.size, size)):
        return transforms, [view, resize(pixels[1], size)], np.ones(size[::-1], bool)

    from_pixels = resizing(size_of(pixels[1]), second.size)
    other = smoothly_warped(pixels[1], transforms[1] @ from_pixels, size)
    if mean_side(size) > 1.5 * SIDES_TRIED[0]:  # alignment was exact only at about the first level
        transforms[1] = refined(other, view) @ transforms[1]
        other = smoothly_warped(pixels[1], transforms[1] @ from_pixels, size)
    # Borders hold resampling errors, and the blank corners of a turned photo.
    margin = np.ones((2 * round(0.012 * max(size)) + 1,) * 2, np.uint8)
    covered = coverage(second.size, transforms[1], size).view(np.uint8)
    shared = cv2.erode(covered, margin, borderValue=0) > 0
    as_soft = cv2.GaussianBlur(view, (3, 3), 0.5)  # warping has blurred the other by about this much
    return transforms, [as_soft, other], shared


def regions(left: Residual, is_copied: bool, even_odds_ratio: float) -> Iterator[tuple[float, str, np.ndarray]]:
    """The score, kind and box of each patch that stands out from the noise."""
    if left.levels.max() < LEAST_RATIO * left.noise:
        return
    outline = (left.levels > OUTLINE_RATIO * left.noise).view(np.uint8)
    gap = 2 * round(GAP * mean_side(size_of(outline)) / 2) + 1
    joined = cv2.dilate(outline, np.ones((gap, gap), np.uint8))
    for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        window = np.s_[y : y + height, x : x + width]
        inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [contour - (x, y)], 1) & outline[window]
        levels = left.levels[window][inside > 0]
        if len(levels) < LEAST_PIXELS:
            continue
        ratio = np.partition(levels, -LEAST_PIXELS)[-LEAST_PIXELS] / left.noise
        patches = left.views[0][window], left.views[1][window]
        if ratio < LEAST_RATIO or is_light(*patches, inside > 0, is_copied):
            continue
        inner_x, inner_y, inner_width, inner_height = cv2.boundingRect(inside)
        corner = np.array([x + inner_x, y + inner_y])
        box = np.concatenate([corner - 2, corner + np.array([inner_width, inner_height]) + 2])
        extent = np.clip(len(levels) / (SPECK * outline.size), 1, MOST_SPECKS)
        odds = (ratio / even_odds_ratio) ** 2 * extent**0.4
        yield float(odds / (odds + 1)), kind_of(*patches, inside > 0), box


def is_light(first: np.ndarray, second: np.ndarray, inside: np.ndarray, is_copied: bool) -> bool:
    """Whether two patches differ as by a shadow or a lamp: softly, or with their colour and texture kept."""
    difference = first.astype(np.float32) - second
    steepest = cv2.morphologyEx(difference, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))[inside].max(-1)
    if np.quantile(steepest, 0.98) < 0.25 * np.quantile(np.abs(difference[inside]).max(-1), 0.9):
        return True

    logs = [np.log(patch.astype(np.float32) + 8) for patch in (first, second)]
    gains = np.median((logs[0] - logs[1])[inside], axis=0)
    keeps_color = np.ptp(gains) < 0.4 * abs(gains.mean())

    details = [log - cv2.blur(log, (5, 5)) for log in logs]
    kernel = np.ones((5, 5), np.uint8)
    core = cv2.erode(inside.view(np.uint8), kernel, borderValue=0) > 0
    keeps_texture = core.sum() >= 30 and correlation(details[0][core], details[1][core]) > 0.6
    # In a copy, a thing with its old outline and a new shade has been edited. Between exposures, it is a highlight.
    near = cv2.dilate(inside.view(np.uint8), kernel) > 0
    keeps_outline = not is_copied and correlation(details[0][near], details[1][near]) > 0.85
    return bool(keeps_color and (keeps_texture or keeps_outline))


def correlation(own: np.ndarray, other: np.ndarray) -> float:
    return float((own * other).sum() / (np.linalg.norm(own) * np.linalg.norm(other) + 1e-3))


def kind_of(first: np.ndarray, second: np.ndarray, inside: np.ndarray) -> str:
    """The object is in the view where the patch has edges of its own, which the other view lacks."""
    near = cv2.dilate(inside.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    kernel = np.ones((3, 3), np.uint8)
    before, after = (cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, kernel)[near].mean() for patch in (first, second))
    if before > 1.5 * after:
        return "removed"
    return "added" if after > 1.5 * before else "replaced"


def is_copy(first: np.ndarray, second: np.ndarray) -> bool:
    """Two exposures always differ by the sensor's noise, but two versions of a file mostly do not."""
    return bool((first[::3, ::3] == second[::3, ::3]).all(-1).mean() > 0.6)


def is_caption(box: np.ndarray, size: Size) -> bool:
    band = CAPTION_BAND * min(size)
    return bool(box[3] < band or box[1] > size[1] - band)


def in_photos(box: np.ndarray, transforms: list[np.ndarray], photos: LoadedPair) -> np.ndarray:
    boxes = (project_boxes(box, np.linalg.inv(transform)) for transform in transforms)
    return np.stack([visible_box(box, photo.size) for box, photo in zip(boxes, photos, strict=True)])
