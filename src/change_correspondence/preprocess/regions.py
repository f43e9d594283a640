"""The part of a photo that a user asks to leave out."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ..geometry import Size, clip_boxes, size_of
from ..io.images import ImageInput, is_image, load_mask
from ..result import BOX_KEYS

Regions = Sequence[Sequence[float] | Mapping[str, float]] | ImageInput


def region_mask(regions: Regions, size: Size) -> np.ndarray:
    """A boolean mask from a list of xyxy boxes, or from an image of `size` that is bright where it applies."""
    is_box_table = isinstance(regions, np.ndarray | torch.Tensor) and regions.shape[1:] == (4,)
    if is_image(regions) and not is_box_table:
        mask = load_mask(regions)  # type: ignore[arg-type]
        if size_of(mask) != size:
            raise ValueError("the ignore mask is {}x{}, but the before photo is {}x{}".format(*size_of(mask), *size))
        return mask
    mask = np.zeros(size[::-1], bool)
    for region in regions:  # type: ignore[union-attr]
        box = np.array([region.get(key) for key in BOX_KEYS] if isinstance(region, Mapping) else region, float)
        if box.shape != (4,) or not (box[2:] > box[:2]).all():
            raise ValueError(f"ignore takes a mask or a list of [xmin, ymin, xmax, ymax] boxes; {region} is no box")
        left, top, right, bottom = clip_boxes(box, size).round().astype(int)
        mask[top:bottom, left:right] = True
    return mask
