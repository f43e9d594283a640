"""What is left when one aligned view is subtracted from the other, after allowing for tone and resampling."""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import mean_side, size_of

NEIGHBOURS = np.ones((3, 3), np.uint8)
EDGE_ALLOWANCE = 0.15  # of the local contrast: sharpening and compression overshoot at edges
CLIPPED = 5  # levels from black or white
TONE_SAMPLES_A_SIDE = 40
TONE_STIFFNESS = 2e-4  # holds colours that the photos hardly show to what they are
BLOCKS_A_SIDE = 14
# Up to a quarter of the blocks may hold changes. What is spread wider, such as rain or leaves, counts as noise.
NOISE_QUANTILE = 0.75
LEAST_NOISE = 1.5  # levels
LEAST_TEXTURE = 12  # levels of local contrast


class Residual(NamedTuple):
    views: tuple[np.ndarray, np.ndarray]  # smoothed, and in the same tones
    levels: np.ndarray  # (height, width) uint8, by how much they differ
    noise: float  # the level that most parts of this pair stay under


def residual(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> Residual:
    """For two aligned RGB views, which both have pixels where `shared` is true."""
    first, second = (cv2.GaussianBlur(view, (5, 5), 1) for view in (first, second))
    second = in_tones_of(first, second, shared)
    excess = excess_over(first, second)
    gradients = (cv2.morphologyEx(view, cv2.MORPH_GRADIENT, NEIGHBOURS) for view in (first, second))
    contrast = strongest_channel(cv2.min(*gradients))
    levels = cv2.addWeighted(excess, 1, contrast, -EDGE_ALLOWANCE, 0) * shared
    return Residual((first, second), levels, noise_level(levels, contrast * shared))


def excess_over(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """By how many levels a pixel of either view differs from all those next to it in the other."""
    (first_low, first_high), (second_low, second_high) = local_range(first), local_range(second)
    first_excess = cv2.max(cv2.subtract(first, second_high), cv2.subtract(second_low, first))
    second_excess = cv2.max(cv2.subtract(second, first_high), cv2.subtract(first_low, second))
    return strongest_channel(cv2.max(first_excess, second_excess))


def local_range(view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.erode(view, NEIGHBOURS), cv2.dilate(view, NEIGHBOURS)


def strongest_channel(image: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)


def noise_level(levels: np.ndarray, contrast: np.ndarray) -> float:
    """Blank sky or paper agrees in any two photos, so textured blocks are asked as well."""
    peaks = block_peaks(levels)
    textured_peaks = peaks[block_peaks(contrast) >= LEAST_TEXTURE]
    noise = np.quantile(peaks, NOISE_QUANTILE)
    if len(textured_peaks):
        noise = max(noise, np.median(textured_peaks))
    return max(LEAST_NOISE, float(noise))


def block_peaks(image: np.ndarray) -> np.ndarray:
    side = max(4, round(mean_side(size_of(image)) / BLOCKS_A_SIDE))
    row_peaks = np.stack([image[top : top + side].max(0) for top in range(0, len(image), side)])
    return np.maximum.reduceat(row_peaks, np.arange(0, image.shape[1], side), axis=1).ravel()


def in_tones_of(model: np.ndarray, view: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """`view` with the exposure, contrast, white balance and saturation of `model`."""
    step = max(1, round(mean_side(size_of(shared)) / TONE_SAMPLES_A_SIDE))
    sampled = shared[::step, ::step]
    own, wanted = (image[::step, ::step][sampled] / 255 for image in (view, model))
    offset, gain, bend, greying = fit_tones(own, wanted)

    levels = np.linspace(0, 1, 256)[:, None]
    curves = 255 * (offset + gain * levels + bend * levels**2)
    greys = 255 * greying * levels
    grey = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    parts = cv2.LUT(view, curves[None].round().astype(np.int16)), cv2.LUT(grey, greys[None].round().astype(np.int16))
    toned = cv2.add(*parts, dtype=cv2.CV_8U)

    # A clipped pixel may really have been any brighter, or any darker.
    cv2.copyTo(cv2.max(toned, model), (view >= 255 - CLIPPED).view(np.uint8), toned)
    return toned


def fit_tones(colors: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The offsets, gains, bends and shares of grey, one for each channel. Pixels that changed weigh little."""
    levels, wanted = colors.T, wanted.T  # (3, samples)
    grey = np.broadcast_to(colors @ [0.299, 0.587, 0.114], levels.shape)
    terms = np.stack([np.ones_like(levels), levels, levels**2, grey], 1)
    plain = np.zeros((3, 4, 1))
    plain[:, 1, 0] = (np.median(wanted, 1) + 0.02) / (np.median(levels, 1) + 0.02)
    fitted, stiffness = plain, TONE_STIFFNESS * np.eye(4)
    for _ in range(4):
        predicted = (fitted.mT @ terms)[:, 0]
        errors = np.abs(predicted.clip(0, 1) - wanted)
        usual_error = np.sort(errors)[:, [len(colors) * 3 // 5]]
        weights = 1 / (1 + np.square(np.square(errors / (3 * usual_error + 0.01))))
        weights *= (wanted < 1 - CLIPPED / 255) | (predicted < 1)
        weighted = terms * weights[:, None] / len(colors)
        fitted = np.linalg.solve(weighted @ terms.mT + stiffness, weighted @ wanted[..., None] + stiffness @ plain)
    return fitted[..., 0].T
