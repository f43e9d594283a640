"""The five benchmarks of the WACV 2025 paper, read from their published layouts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..augmentation import random_views
from ..schema import LabelledPair
from .coco_inpainted import read_coco_inpainted
from .files import require
from .kubric import read_kubric
from .openimages import read_openimages
from .synthtext import read_synthtext
from .virat import read_virat

TEST_SETS = {
    "virat-std": read_virat,
    "kubric-change": read_kubric,
    "synthtext-change": read_synthtext,
    "openimages-inpainted": read_openimages,
}


def read_benchmark(
    name: str, folder: Path, split: str = "test", as_published: bool = False, unchanged: bool = False
) -> Iterator[LabelledPair]:
    """`as_published` keeps the flaws of the authors' loaders; `unchanged` pairs each first photo with itself."""
    require(folder)
    if name == "coco-inpainted":
        return read_coco_inpainted(folder, split, as_published, unchanged)
    if split != "test":
        raise ValueError(f"{name} has no {split} split")
    pairs, rng = TEST_SETS[name](folder, as_published), np.random.default_rng(0)
    if unchanged:
        return (random_views(rng, replace(x, after=x.before, changes=[], homography=np.eye(3))) for x in pairs)
    return pairs
