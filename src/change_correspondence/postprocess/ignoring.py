"""The part of the before photo that a user asks to leave out."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch

from ..geometry import Size, box_area, clip_boxes, size_of
from ..io.boxes import parse_box
from ..io.images import ImageInput, is_image
from ..io.masks import load_mask

Regions = Iterable[Sequence[float] | Mapping[str, float]] | ImageInput


class IgnoredArea:
    """A list of xyxy boxes, or an image that is bright where it applies. It is read once, and serves many pairs."""

    def __init__(self, regions: Regions) -> None:
        self.image: np.ndarray | None = None
        self.boxes: list[np.ndarray] = []
        is_box_table = isinstance(regions, np.ndarray | torch.Tensor) and regions.shape[1:] == (4,)
        if is_image(regions) and not is_box_table:
            self.image = load_mask(regions)  # type: ignore[arg-type]
            return
        try:
            self.boxes = [parse_box(region) for region in regions]  # type: ignore[union-attr]
        except ValueError as error:
            raise ValueError(f"ignore takes a mask or a list of boxes, and {error}") from error
        for box in self.boxes:
            if not box_area(box.round()):
                raise ValueError(f"the ignored box {box.tolist()} covers no pixel; boxes are in pixels, not shares")

    def mask(self, size: Size) -> np.ndarray:
        if self.image is not None:
            if size_of(self.image) != size:
                sizes = *size_of(self.image), *size
                raise ValueError("the ignore mask is {}x{}, but the before photo is {}x{}".format(*sizes))
            return self.image
        mask = np.zeros(size[::-1], bool)
        for box in self.boxes:
            left, top, right, bottom = clip_boxes(box, size).round().astype(int)
            mask[top:bottom, left:right] = True
        return mask


def is_mostly_inside(box: np.ndarray, mask: np.ndarray) -> bool:
    left, top, right, bottom = np.floor(box + 0.5).astype(int)
    return bool(mask[top:bottom, left:right].mean() > 0.5)
