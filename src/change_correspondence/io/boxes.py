"""Boxes as users write them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..result import BOX_KEYS


def parse_box(values: Any, least_side: float = 0) -> np.ndarray:
    """From four numbers, or from a dict with the keys that a result's boxes have."""
    box = np.array([values.get(key) for key in BOX_KEYS] if isinstance(values, Mapping) else values, float)
    if box.shape != (4,) or not np.isfinite(box).all() or (box[2:] < box[:2]).any():
        raise ValueError(f"{values} is not a box [xmin, ymin, xmax, ymax]")
    if (box[2:] - box[:2]).min() < least_side:
        raise ValueError(
            f"the box {values} is under a pixel wide or high; boxes are in pixels, not shares of the photo"
        )
    return box
