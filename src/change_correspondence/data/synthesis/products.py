"""Manufactured things as RGBA cutouts. Photo collections have few, and people's own pairs are full of them."""

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import box_corners, frame_box, resize, size_of
from ..photos import PhotoCollection, read_photo
from .marks import cutout, lettering
from .randomness import blend, log_uniform, random_color, shade, smooth_noise

SIDE = 128
SIZE = (SIDE, SIDE)


def photo_patch(rng: Generator, photos: PhotoCollection, size: tuple[int, int], smallest: float = 0.2) -> np.ndarray:
    """A random part of a photo, with at least the share `smallest` of each side."""
    photo = read_photo(photos.random_photo(rng).path)
    extent = np.ceil(np.multiply(size_of(photo), rng.uniform(smallest, 1))).astype(int)
    left, top = rng.integers(np.subtract(size_of(photo), extent) + 1)
    return resize(photo[top : top + extent[1], left : left + extent[0]], size)


def packaging(rng: Generator, photos: PhotoCollection) -> np.ndarray:
    """One colour, perhaps with a picture, a band and a word printed on it."""
    color = rng.uniform(0, 255, 3) if rng.random() < 0.6 else random_color(rng)
    face = np.full((*SIZE, 3), color, np.uint8)
    if rng.random() < 0.35:
        return face
    if rng.random() < 0.6:
        top, bottom = rng.integers(0, 50), rng.integers(80, SIDE + 1)
        face[top:bottom] = photo_patch(rng, photos, (SIDE, int(bottom - top)))
    if rng.random() < 0.5:
        top = rng.integers(0, 100)
        face[top : top + rng.integers(8, 40)] = rng.uniform(0, 255, 3)
    if rng.random() < 0.6:
        top, height = rng.integers(4, 90), rng.integers(12, 36)
        word = resize(lettering(rng, int(rng.integers(3, 8))), (SIDE - 20, int(height)))
        face[top : top + height, 10:-10][word > 127] = rng.uniform(0, 255, 3)
    return face


def carton(rng: Generator, photos: PhotoCollection) -> np.ndarray:
    """A box or a book that shows three faces."""
    turn, pitch = rng.uniform(0, np.pi / 2), rng.uniform(0.1, 1.2)
    lengths = np.exp(rng.normal(0, 0.55, 3))
    right = lengths[0] * np.array([np.cos(turn), -np.sin(turn) * np.sin(pitch)])
    left = lengths[1] * np.array([-np.sin(turn), -np.cos(turn) * np.sin(pitch)])
    down = lengths[2] * np.array([0, np.cos(pitch)])
    sides = (right, left), (right, down), (left, down)
    faces = np.array([[np.zeros(2), across, across + along, along] for across, along in sides])
    faces -= faces.min((0, 1))
    faces = (2 + faces * (SIDE - 4) / faces.max()).astype(np.float32)

    picture, alpha = np.zeros((*SIZE, 3), np.uint8), np.zeros(SIZE, np.uint8)
    printed = packaging(rng, photos)
    picture[:] = cv2.mean(printed)[:3]
    for corners in faces:
        matrix = cv2.getAffineTransform(box_corners(frame_box(SIZE))[:3].astype(np.float32), corners[:3])
        lit = cv2.convertScaleAbs(np.rot90(printed, rng.integers(4)), alpha=rng.uniform(0.55, 1.1))
        shown = cv2.fillConvexPoly(np.zeros(SIZE, np.uint8), corners.round().astype(np.int32), 255)
        cv2.copyTo(cv2.warpAffine(lit, matrix, SIZE, borderMode=cv2.BORDER_REPLICATE), shown, picture)
        alpha[shown > 0] = 255
    return cutout(picture, alpha)


def vessel(rng: Generator, photos: PhotoCollection) -> np.ndarray:
    """A can, cup, bottle or bowl: a stack of circles, seen from a little above."""
    height, squash = int(log_uniform(rng, 20, 84)), rng.uniform(0.1, 0.55)
    widest = min(38, height * log_uniform(rng, 0.18, 1.1))
    profile = np.ones(4) if rng.random() < 0.5 else np.append(rng.uniform(0.3, 1, 1), rng.uniform(0.7, 1, 3))
    radii = np.interp(np.arange(height), np.linspace(0, height, 4), widest * profile / profile.max()).clip(2)
    alpha, top = np.zeros(SIZE, np.uint8), (SIDE - height) // 2
    for row in range(0, height, 2):
        cv2.ellipse(alpha, (SIDE // 2, top + row), (int(radii[row]), int(radii[row] * squash)), 0, 0, 360, 255, -1)

    across = (np.arange(SIDE, dtype=np.float32) - SIDE / 2) / widest - np.float32(rng.uniform(-0.5, 0.5))
    picture = shade(packaging(rng, photos), np.tile(1.1 - 0.3 * across.clip(-1.4, 1.4) ** 2, (SIDE, 1)).astype("f4"))
    lid = random_color(rng) if rng.random() < 0.5 else picture[top, SIDE // 2] * rng.uniform(0.4, 1)
    cv2.ellipse(picture, (SIDE // 2, top), (int(radii[0]), int(radii[0] * squash)), 0, 0, 360, lid.tolist(), -1)
    return cutout(picture, alpha)


def ball(rng: Generator, photos: PhotoCollection) -> np.ndarray:
    """A fruit, a ball or a lump, with a highlight."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    lumps = sum(rng.normal(0, 0.12 / order) * np.cos(order * angles + rng.uniform(0, 7)) for order in (2, 3, 4))
    radii = 44 * (1 + rng.random() * np.asarray(lumps))
    outline = SIDE / 2 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], -1)
    alpha = cv2.fillPoly(np.zeros(SIZE, np.uint8), [outline.astype(np.int32)], 255)
    rows, columns = np.mgrid[:SIDE, :SIDE].astype(np.float32)
    from_light = np.hypot(columns - float(rng.uniform(45, 83)), rows - float(rng.uniform(40, 60))) / 60
    skin = np.full((*SIZE, 3), rng.uniform(0, 255, 3), np.uint8)
    picture = shade(skin, (1.1 - 0.45 * from_light**2 + 0.05 * smooth_noise(rng, SIZE, 20)).clip(0.3))
    highlight = np.exp(-30 * from_light**2) * float(rng.random())
    return cutout(blend(picture, np.full_like(picture, 255), highlight), alpha)


def rod(rng: Generator, photos: PhotoCollection) -> np.ndarray:
    """A pen or a tool, at any angle; or, bent, a cable."""
    is_cable = rng.random() < 0.25
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.6 * is_cable, 12))
    path = np.cumsum(9 * np.stack([np.cos(headings), np.sin(headings)], -1), 0)
    path = (path - path.min(0) + 12).astype(np.int32)
    thickness = int(rng.integers(4, 8) if is_cable else rng.integers(7, 22))
    alpha = cv2.polylines(np.zeros(SIZE, np.uint8), [path], False, 255, thickness)
    picture = np.full((*SIZE, 3), rng.uniform(0, 255, 3) * rng.random() ** 0.5, np.uint8)
    cv2.polylines(picture, [path[: rng.integers(1, 5)]], False, random_color(rng).tolist(), thickness + 2)
    return cutout(picture, alpha)


def random_product(rng: Generator, photos: PhotoCollection) -> np.ndarray:
    return (carton, vessel, ball, rod)[rng.choice(4, p=[0.37, 0.33, 0.15, 0.15])](rng, photos)
