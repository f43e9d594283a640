"""Backgrounds that photo collections lack, and the surfaces that cover part of a view."""

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import Size, resize, warp
from ..photos import PhotoCollection
from .marks import lettering
from .products import photo_patch
from .randomness import blend, log_uniform, random_color, shade, smooth_noise
from .warps import random_homography


def plain(rng: Generator, photos: PhotoCollection, size: Size) -> np.ndarray:
    """A bare table against a bare wall."""
    picture = np.full((size[1], size[0], 3), random_color(rng), np.uint8)
    edge = int(size[1] * rng.uniform(0.1, 0.8))
    picture[edge:] = picture[0, 0] * rng.uniform(0.7, 1) if rng.random() < 0.6 else random_color(rng)
    grain = smooth_noise(rng, size, log_uniform(rng, 1.5, 12)) * log_uniform(rng, 0.003, 0.06)
    return shade(picture, 1 + grain + smooth_noise(rng, size, 200) * rng.uniform(0.02, 0.12))


def pattern(rng: Generator, photos: PhotoCollection, size: Size) -> np.ndarray:
    """Tiles, a chessboard or a rug, in perspective. Every part looks like many others."""
    side = 2 * int(log_uniform(rng, 6, 40))
    tile = photo_patch(rng, photos, (side, side), 0.05)
    if rng.random() < 0.5:
        tile[:] = random_color(rng)
        tile[: side // 2, : side // 2] = tile[side // 2 :, side // 2 :] = random_color(rng)
    repeated = np.tile(tile, (size[1] // side + 1, size[0] // side + 1, 1))
    picture = warp(repeated, random_homography(rng, size, 40, 1.2, 0, 0.15), size, cv2.BORDER_WRAP)
    return cv2.addWeighted(picture, 0.85, photo_patch(rng, photos, size), 0.15, 0)


def page(rng: Generator, photos: PhotoCollection, size: Size) -> np.ndarray:
    """A document or a screen: lines of text, panels and perhaps a picture."""
    paper = np.full(3, rng.uniform(200, 255)) if rng.random() < 0.7 else random_color(rng)
    picture = np.full((size[1], size[0], 3), paper, np.uint8)
    height = int(log_uniform(rng, 4, 14))
    words = np.hstack([lettering(rng, int(rng.integers(2, 8))) for _ in range(24)])
    words = resize(words, (words.shape[1] * height // 60, height))
    ink = np.zeros(size[::-1], np.float32)
    left, spacing = int(size[0] * rng.uniform(0.03, 0.2)), int(height * rng.uniform(1.3, 2.5))
    for top in range(int(size[1] * rng.uniform(0.03, 0.2)), int(size[1] * rng.uniform(0.6, 0.98)) - height, spacing):
        columns = rng.integers(words.shape[1]) + np.arange(int((size[0] - 2 * left) * rng.uniform(0.5, 1)))
        ink[top : top + height, left : left + len(columns)] = words.take(columns, 1, mode="wrap") / 255
    picture = blend(picture, np.full_like(picture, 10 if paper.mean() > 110 else 240), ink)
    for _ in range(rng.integers(4) * (rng.random() < 0.6)):
        (left, top), extent = rng.integers(np.floor_divide(size, 2)), rng.integers(8, np.floor_divide(size, 2))
        panel = photo_patch(rng, photos, tuple(extent)) if rng.random() < 0.3 else rng.uniform(0, 255, 3)
        picture[top : top + extent[1], left : left + extent[0]] = panel
    return picture


def ground_cover(rng: Generator, photos: PhotoCollection, size: Size) -> np.ndarray:
    """Water, snow, earth or rubble: one colour, with texture at several scales."""
    roughness, texture = log_uniform(rng, 0.01, 0.3), np.zeros(size[::-1], np.float32)
    for wavelength in 2, 5, 14, 40:
        texture += smooth_noise(rng, size, wavelength) * float(roughness * rng.random())
    return shade(np.full((size[1], size[0], 3), random_color(rng), np.uint8), cv2.exp(texture))


def random_backdrop(rng: Generator, photos: PhotoCollection, size: Size) -> np.ndarray:
    return (plain, pattern, page)[rng.choice(3, p=[0.5, 0.22, 0.28])](rng, photos, size)


def surface(rng: Generator, photos: PhotoCollection, size: Size) -> np.ndarray:
    """An RGBA sheet or patch of something that is no object."""
    picture = (photo_patch, ground_cover, pattern, page)[rng.choice(4, p=[0.55, 0.35, 0.05, 0.05])](rng, photos, size)
    alpha = np.full(size[::-1], 255, np.uint8)
    if rng.random() < 0.6:
        x, y = (np.linspace(-1, 1, length, dtype=np.float32) for length in size)
        power = float(rng.choice([2, 4]))
        ragged = smooth_noise(rng, size, max(size) / 3) * 0.2 + smooth_noise(rng, size, 8) * rng.uniform(0, 0.1)
        alpha[np.abs(x) ** power + np.abs(y[:, None]) ** power + ragged > 0.9] = 0
    return np.dstack([picture, alpha])
