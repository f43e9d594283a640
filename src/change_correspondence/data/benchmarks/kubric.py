"""Kubric-Change (Sachdeva and Zisserman, 2023): rendered scenes from a moved camera, with a mask for each view."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..schema import LabelledChange, LabelledPair
from .files import find, load_mask, load_photo

logger = logging.getLogger(__name__)


def read_kubric(folder: Path, as_published: bool) -> Iterator[LabelledPair]:
    """Boxes correspond by their scan order, which is all the benchmark says."""
    names, skipped = dict.fromkeys(match[1] for match in find(folder, r"(\d+)_[01]\.png", "<index>_0.png")), 0
    for name in names:
        boxes = [component_boxes(load_mask(folder / f"mask_{name}_{view:05}.png"), as_published) for view in (0, 1)]
        if len(boxes[0]) != len(boxes[1]):
            skipped += 1
            continue
        before, after = (load_photo(folder / f"{name}_{view}.png") for view in (0, 1))
        yield LabelledPair(before, after, [LabelledChange(None, *pair) for pair in zip(*boxes, strict=True)], id=name)
    if skipped:
        logger.warning("Left out %d of %d pairs, as published: their two masks differ in count", skipped, len(names))


def component_boxes(mask: np.ndarray, as_published: bool) -> list[np.ndarray]:
    """The authors' boxes end a pixel short."""
    windows, short = ndimage.find_objects(ndimage.label(mask, np.ones((3, 3)))[0]), int(as_published)
    return [np.array([x.start, y.start, x.stop - short, y.stop - short], float) for y, x in windows]
