"""Reads a mask, in the ways that people save them."""

import numpy as np

from .images import ImageError, ImageInput, name_of, open_image, reading, unwrapped
from .pixels import flatten

MOST_CLASSES = 24  # an image with more levels has soft or compressed edges
DARK, BRIGHT = 48, 207
MOST_BETWEEN = 0.25  # of the pixels; with more that are neither marked nor blank, it is a picture


def load_mask(image: ImageInput) -> np.ndarray:
    """True on the marks: anything on a transparent layer, anything but black on black, or colour on white."""
    if isinstance(image, np.ndarray) and image.dtype == bool and image.ndim == 2:
        return image
    image = unwrapped(image)
    with reading(image):
        opened = open_image(image, None)[0]
        pixels = np.asarray(flatten(opened))
        opacity = np.asarray(opened.convert("RGBA"))[..., 3] if opened.has_transparency_data else None
    if opacity is not None and opacity.min() < DARK:
        return opacity > opacity.max() // 4

    channels = list(pixels.transpose(2, 0, 1))
    brightest, darkest = np.maximum.reduce(channels), np.minimum.reduce(channels)  # far faster than `max(-1)`
    is_white, is_colored = darkest > BRIGHT, brightest - darkest > 2 * DARK
    if brightest.min() < DARK:
        if np.count_nonzero(np.bincount(brightest.ravel())) <= MOST_CLASSES:
            return brightest > brightest.min() if brightest.min() < brightest.max() else brightest > 0
        top = brightest.max()
        if ((brightest > 0.2 * top) & (brightest < 0.8 * top)).mean() < MOST_BETWEEN:
            return brightest > top // 2
    elif is_white.all():
        return is_white
    elif is_colored.any() and (~is_white & ~is_colored).mean() < 0.1 * MOST_BETWEEN:
        return is_colored
    raise ImageError(f"{name_of(image)}: it is unclear what this mask marks; paint the area white on black")
