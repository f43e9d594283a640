"""Differences of light and camera, none of which is a change."""

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import resize, size_of
from .randomness import blend, log_uniform, random_color, random_region, shade, smooth_noise, soften


def expose(rng: Generator, image: np.ndarray, strength: float) -> np.ndarray:
    """Exposure, white balance, contrast and saturation."""
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.25 * strength))
    gain = np.exp(rng.normal(0.08 * strength, 0.27 * strength) + rng.normal(0, 0.08 * strength, 3))
    table = (255 * (levels * gain + rng.normal(0.01 * strength, 0.03 * strength))).clip(0, 255).astype(np.uint8)
    saturation = np.exp(rng.normal(0, 0.25 * strength))
    return cv2.transform(cv2.LUT(image, table[None]), saturation * np.eye(3) + (1 - saturation) / 3)


def local_light(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Uneven light, and patches of shadow, sun or glare."""
    size = size_of(image)
    gain = cv2.exp(smooth_noise(rng, size, rng.uniform(60, 250)) * rng.uniform(0, 0.22))
    image = shade(image, gain)
    for _ in range(rng.choice(3, p=[0.4, 0.45, 0.15])):
        patch = soften(random_region(rng, size), log_uniform(rng, 0.8, 14))
        level = rng.uniform(0.42, 0.9) if rng.random() < 0.7 else rng.uniform(1.1, 1.6)
        image = shade(image, cv2.merge([1 + patch * float(tint - 1) for tint in level * rng.normal(1, 0.03, 3)]))
    if rng.random() < 0.15:
        glare = cv2.circle(
            np.zeros(size[::-1], np.float32), rng.integers(size).tolist(), int(rng.integers(8, 50)), 1, -1
        )
        image = blend(image, np.full_like(image, 255), soften(soften(glare, 14), 10) * rng.uniform(0.2, 0.7))
    return image


def blur(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Poor focus, a moving camera, low resolution or sharpening."""
    size, choice = size_of(image), rng.random()
    if choice < 0.4:
        return cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.4, 2.4))
    if choice < 0.55:
        reach = rng.integers(-3, 4, 2)
        streak = cv2.line(np.zeros((7, 7), np.float32), (3 - reach).tolist(), (3 + reach).tolist(), 1)
        return cv2.filter2D(image, -1, streak / streak.sum())
    if choice < 0.8:
        factor = rng.uniform(0.45, 0.9)
        return resize(resize(image, (int(size[0] * factor), int(size[1] * factor))), size)
    amount = rng.uniform(0.3, 1.2)
    return cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)


def record(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Sensor noise and JPEG."""
    if rng.random() < 0.5:
        noise = np.frombuffer(rng.bytes(image.size), np.int8).reshape(image.shape)
        image = cv2.addWeighted(image, 1, noise, log_uniform(rng, 0.01, 0.12), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.6:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 96))])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image


def precipitation(rng: Generator, image: np.ndarray, slant: float, length: float) -> np.ndarray:
    """Streaks of rain or, when they are short, snow."""
    size, streaks = size_of(image), np.zeros(image.shape[:2], np.uint8)
    for _ in range(int(log_uniform(rng, 15, 300))):
        start = rng.uniform(0, size)
        end = start + length * rng.uniform(0.4, 1.6) * np.array([slant + rng.normal(0, 0.05), 1])
        level, thickness = int(rng.integers(50, 220)), 1 + int(rng.random() < 0.25)
        cv2.line(streaks, start.astype(int).tolist(), end.astype(int).tolist(), level, thickness, cv2.LINE_AA)
    alpha = cv2.GaussianBlur(streaks.astype(np.float32) / 255, (0, 0), rng.uniform(0.4, 1))
    return blend(image, np.full_like(image, 255), alpha)


def haze(rng: Generator, image: np.ndarray) -> np.ndarray:
    thickness = rng.uniform(0.15, 0.5) + 0.1 * smooth_noise(rng, size_of(image), 200)
    return blend(image, np.full_like(image, rng.integers(150, 240)), thickness.clip(0, 0.7))


def bracket(rng: Generator, views: list[np.ndarray]) -> list[np.ndarray]:
    """One view some stops darker and the other brighter, so that each loses a part to black or white."""
    levels, stops = np.linspace(0, 1, 256) ** rng.uniform(1, 1.8), rng.uniform(0.3, 2, 2) * rng.permutation([-1, 1])
    tables = (255 * levels * 2 ** stops[:, None]).clip(0, 255).astype(np.uint8)
    return [cv2.LUT(view, table) for view, table in zip(views, tables, strict=True)]


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def photograph(rng: Generator, views: list[np.ndarray]) -> list[np.ndarray]:
    """Give two views a shared look, then each its own light and camera."""
    look, difference = rng.integers(2**32), rng.choice([0.08, 0.5, 1.1], p=[0.35, 0.4, 0.25])
    shares_blur, results = rng.random() < 0.3, []
    is_wet, is_grey = rng.random(2) < (0.06, 0.06)
    slant, streak_length = rng.normal(0, 0.3), log_uniform(rng, 2, 40)
    for view in views:
        if is_wet and rng.random() < 0.8:
            view = precipitation(rng, view, slant, streak_length)
        if rng.random() < 0.015:
            view = haze(rng, view)
        if rng.random() < (0.15 if difference < 0.1 else 0.5):
            view = local_light(rng, view)
        shared = np.random.default_rng(look)
        view = expose(rng, expose(shared, view, 0.7), difference)
        if shares_blur:
            view = blur(shared, view)
        if rng.random() < 0.2:
            view = blur(rng, view)
        view = record(rng, view)
        results.append(grey(view) if is_grey and rng.random() < 0.8 else view)
    return results


def cover_lens(rng: Generator, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image behind something blurred and close, and the mask of what that hides: from a third to all of it."""
    size = size_of(image)
    depth = smooth_noise(rng, size, 1.5 * max(size))
    hidden = depth <= np.quantile(depth[::8, ::8], min(1, rng.uniform(0.35, 1.3))) + 0.01
    color = random_color(rng) * rng.choice([0.1, 1])
    cover = shade(np.full_like(image, color), cv2.exp(smooth_noise(rng, size, 150) * rng.uniform(0, 0.2)))
    return blend(image, cover, soften(hidden.astype(np.float32), log_uniform(rng, 1, 16))), hidden
