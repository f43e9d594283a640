"""OpenImages-Inpainted (Nguyen et al., 2025): Open Images photos with one object removed."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ...geometry import mask_box, size_of
from ..schema import LabelledChange, LabelledPair
from .files import Options, find, load_photo, not_black, same_size

MAX_SAME_VIEW_DIFFERENCE = 4  # median grey levels outside the mask


def read_openimages(folder: Path, options: Options) -> Iterator[LabelledPair]:
    """The mask describes the original. Where the inpainted photo is another view, its box is unknown."""
    for match in find(folder / "inpainted", r"(.+)_mask\w*\.png", "<index>_mask<object>.png"):
        before = load_photo(folder / "images_and_masks" / f"{match[1]}.png")
        mask = not_black(path := folder / "images_and_masks" / match[0])
        if size_of(mask) != size_of(before) or not mask.any():
            raise ValueError(f"{path} must have the size of {match[1]}.png and mark an object")
        after, box, name = load_photo(folder / "inpainted" / match[0]), mask_box(mask), match[0].removesuffix(".png")
        if np.median(cv2.absdiff(before, same_size(after, before, False))[~mask]) > MAX_SAME_VIEW_DIFFERENCE:
            yield LabelledPair(before, after, [LabelledChange("removed", box, None)], id=name)
        else:
            after = same_size(after, before, options.as_published)
            yield LabelledPair(before, after, [LabelledChange("removed", box, box)], np.eye(3), id=name)
