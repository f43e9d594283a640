"""Make the bundled example pair from scikit-image's free photos, and the README's picture of the result."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data
from transformers import pipeline

import change_correspondence
from change_correspondence.data.synthesis.randomness import blend, shade
from change_correspondence.geometry import rotation, scaling, size_of, translation, warp

# Round things: the photo that has each, its centre and its radius.
DISCS = {
    "coin": (data.coins, (347, 186), 29),
    "badge": (data.astronaut, (169, 383), 38),
    "marble": (data.chelsea, (171, 115), 29),
}


def with_disc(photo: np.ndarray, name: str, center: tuple[int, int], radius: int) -> np.ndarray:
    """A copy of `photo` with one of `DISCS` lying on it."""
    load, (x, y), own_radius = DISCS[name]
    matrix = translation(*center) @ scaling(radius / own_radius, radius / own_radius) @ translation(-x, -y)
    disc = warp(np.asarray(Image.fromarray(load()).convert("RGB")), matrix, size_of(photo))
    alpha = cv2.blur(cv2.circle(np.zeros(photo.shape[:2], np.float32), center, radius, 1, -1), (2, 2))
    shadow = cv2.GaussianBlur(np.roll(alpha, (radius // 8, -radius // 10), (0, 1)), (0, 0), radius / 12)
    return blend(shade(photo, 1 - 0.6 * shadow), disc, alpha)


def camera_move(photo: np.ndarray, degrees: float, zoom: float) -> np.ndarray:
    center = np.divide(size_of(photo), 2)
    return translation(*center) @ rotation(degrees) @ scaling(zoom, zoom) @ translation(*-center)


def relit(photo: np.ndarray) -> np.ndarray:
    """Cooler light that falls off to the right."""
    return (photo * np.linspace(1.1, 0.7, photo.shape[1])[:, None] * (0.9, 1.05, 1.25)).clip(0, 255).astype(np.uint8)


def main() -> None:
    table = data.coffee()
    before = with_disc(with_disc(table, "coin", (500, 120), 30), "coin", (160, 200), 24)
    after = with_disc(with_disc(table, "badge", (505, 285), 36), "marble", (160, 200), 25)
    after = relit(warp(after, camera_move(table, -6, 1.15), size_of(table), cv2.BORDER_REFLECT))
    root = Path(__file__).parent.parent
    paths = [root / "src/change_correspondence/examples" / name for name in ("before.jpg", "after.jpg")]
    for photo, path in zip((before, after), paths, strict=True):
        Image.fromarray(photo).save(path, quality=88)
    Image.fromarray(data.rocket()).save(paths[0].with_name("unrelated.jpg"), quality=80)
    result = pipeline("change-correspondence")(paths)
    change_correspondence.draw(*paths, result).save(root / "docs/example.jpg", quality=88)


if __name__ == "__main__":
    main()
