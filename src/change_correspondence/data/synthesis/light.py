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
        return cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.4, 1.6))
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
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 96))])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image


def photograph(rng: Generator, views: list[np.ndarray]) -> list[np.ndarray]:
    """Give two views a shared look, then each its own light and camera."""
    look, difference = rng.integers(2**32), rng.choice([0.08, 0.5, 1.1], p=[0.3, 0.4, 0.3])
    shares_blur, results = rng.random() < 0.35, []
    for view in views:
        if rng.random() < (0.15 if difference < 0.1 else 0.5):
            view = local_light(rng, view)
        shared = np.random.default_rng(look)
        view = expose(rng, expose(shared, view, 0.7), difference)
        if shares_blur:
            view = blur(shared, view)
        if rng.random() < 0.2:
            view = blur(rng, view)
        results.append(record(rng, view))
    return results


def cover_lens(rng: Generator, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image behind something blurred and close, and the mask of what that hides: from a third to all of it."""
    size = size_of(image)
    depth = smooth_noise(rng, size, 1.5 * max(size))
    hidden = depth <= np.quantile(depth[::8, ::8], min(1, rng.uniform(0.35, 1.3))) + 0.01
    color = random_color(rng) * rng.choice([0.1, 1])
    cover = shade(np.full_like(image, color), cv2.exp(smooth_noise(rng, size, 150) * rng.uniform(0, 0.2)))
    return blend(image, cover, soften(hidden.astype(np.float32), log_uniform(rng, 1, 16))), hidden
