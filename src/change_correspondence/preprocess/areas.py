"""Finds large areas that show something else, in views that otherwise agree: a flooded floor, a new wall.

A model that boxes objects tends to pass over these, as they have no object's outline.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from ..geometry import cell_centers, fitted, mask_regions, size_of
from ..result import Change
from .differences import aligned_views, in_photos, kind_of
from .loading import LoadedPair
from .residual import in_tones_of, strongest_channel

SIDE = 150  # the views are compared at this many pixels squared
WINDOW = (9, 9)
LEAST_TEXTURE = 3  # levels
ALIKE, UNLIKE = 0.7, 0.4  # correlations
LEAST_COLOR_DIFFERENCE = 18  # levels
LEAST_AREA = 0.09  # of the view
EVEN_ODDS_AREA = 0.11
LEAST_AGREEING = 0.6  # of the textured rest of the view
CLIPPED_LEVELS = (20, 240)
SKY_LEVEL = 120


def find_areas(photos: LoadedPair, homography: np.ndarray) -> Iterator[Change]:
    width, height = fitted(photos[0].size, SIDE)
    if min(width, height) < 4 * WINDOW[0]:
        return
    transforms, (first, second), shared = aligned_views(photos, homography, (width, height))
    correlation, is_textured = local_correlation(first, second)
    is_textured &= shared
    agrees = is_textured & (correlation > ALIKE)
    is_suspect = is_textured & (correlation < UNLIKE)
    if agrees.mean() < 0.15 or is_suspect.mean() < LEAST_AREA / 2:
        return

    # Parallax explains what can be brought into line, and foliage or water keeps its colour.
    followed = following_parallax(first, second)
    is_unlike = np.maximum(correlation, local_correlation(first, followed)[0]) < UNLIKE
    differs = color_difference(first, followed, agrees) > LEAST_COLOR_DIFFERENCE
    differs &= color_difference(first, second, agrees) > LEAST_COLOR_DIFFERENCE
    is_other = solid(is_unlike & (differs | lost_texture(first, second, agrees)) & shared)
    rest = is_textured & ~is_other
    if agrees[rest].sum() < LEAST_AGREEING * rest.sum():
        return

    numbers, boxes = mask_regions(is_other)
    for number, box in enumerate(boxes, 1):
        inside = numbers == number
        area = inside.mean()
        if area >= LEAST_AREA and is_textured[inside].mean() > 0.3 and not is_sky(first, second, inside):
            odds = (area / EVEN_ODDS_AREA) ** 2
            yield Change(float(odds / (odds + 1)), kind_of(first, second, inside), in_photos(box, transforms, photos))


def detail(view: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(view, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (3, 3), 0.8) - cv2.blur(grey, WINDOW)


def local_correlation(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the views' detail correlates around each pixel, and where either has enough detail to tell."""
    own, other = detail(first), detail(second)
    own_energy, other_energy = cv2.blur(own * own, WINDOW), cv2.blur(other * other, WINDOW)
    correlation = cv2.blur(own * other, WINDOW) / np.sqrt(np.abs(own_energy * other_energy) + 0.01)
    return correlation, np.maximum(own_energy, other_energy) > LEAST_TEXTURE**2


def following_parallax(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`second`, moved onto `first` by optical flow."""
    greys = [cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in (first, second)]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(greys[0], greys[1], None)  # type: ignore[call-overload]
    sources = cell_centers(size_of(first)) - 0.5 + flow
    return cv2.remap(second, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def color_difference(first: np.ndarray, second: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    difference = cv2.absdiff(cv2.blur(first, (3, 3)), cv2.blur(in_tones_of(first, second, agrees), (3, 3)))
    return cv2.blur(strongest_channel(difference), (5, 5))


def lost_texture(first: np.ndarray, second: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    """Where one view is smooth and the other is not, beyond what their exposure and focus explain."""
    own, other = (cv2.blur(np.abs(detail(view)), WINDOW) + 0.5 for view in (first, second))
    ratio = np.log(own / other)
    return (np.abs(ratio - np.median(ratio[agrees])) > np.log(4)) & ~is_clipped(first) & ~is_clipped(second)


def is_clipped(view: np.ndarray) -> np.ndarray:
    grey = cv2.blur(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), (5, 5))
    return (grey < CLIPPED_LEVELS[0]) | (grey > CLIPPED_LEVELS[1])


def solid(mask: np.ndarray) -> np.ndarray:
    """Without small holes, and without thin parts."""
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    return cv2.morphologyEx(closed, cv2.MORPH_OPEN, np.ones((13, 13), np.uint8)) > 0


def is_sky(first: np.ndarray, second: np.ndarray, inside: np.ndarray) -> bool:
    """Clouds are weather: the area lies high up, and is light and blue or grey in both views."""
    if np.nonzero(inside)[0].mean() > 0.35 * len(inside):
        return False
    colors = (view[inside].mean(0) for view in (first, second))
    return all(blue > SKY_LEVEL and blue > 0.95 * max(red, green) for red, green, blue in colors)
