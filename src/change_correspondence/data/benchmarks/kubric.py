"""Kubric-Change (Sachdeva and Zisserman, 2023): rendered scenes from a moved camera, with a mask for each view."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...geometry import mask_regions
from ..schema import LabelledChange, LabelledPair
from .files import Options, find, load_photo, not_black

logger = logging.getLogger(__name__)


def read_kubric(folder: Path, options: Options) -> Iterator[LabelledPair]:
    """Boxes correspond by their scan order, which is all the benchmark says."""
    names, skipped = dict.fromkeys(match[1] for match in find(folder, r"(\d+)_[01]\.png", "<index>_0.png")), 0
    shortfall = np.array([0, 0, 1, 1]) * options.as_published  # the authors' boxes end a pixel short
    for name in names:
        boxes = [mask_regions(not_black(folder / f"mask_{name}_{view:05}.png"))[1] - shortfall for view in (0, 1)]
        if len(boxes[0]) != len(boxes[1]):
            skipped += 1
            continue
        before, after = (load_photo(folder / f"{name}_{view}.png") for view in (0, 1))
        yield LabelledPair(before, after, [LabelledChange(None, *pair) for pair in zip(*boxes, strict=True)], id=name)
    if skipped:
        logger.warning("Left out %d of %d pairs, as published: their two masks differ in count", skipped, len(names))
