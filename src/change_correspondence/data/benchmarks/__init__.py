"""The benchmarks of the two papers, read from their published layouts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..augmentation import random_views
from ..schema import LabelledPair
from .coco_inpainted import TEST_PARTS, read_coco_inpainted
from .files import Options, require
from .kubric import read_kubric
from .mask_sets import read_a_b_label, read_changesim, read_pcd, read_vl_cmu_cd
from .openimages import read_openimages
from .synthtext import read_synthtext
from .virat import read_virat

# Each benchmark's reader, its splits other than test, and the options that only some take.
BENCHMARKS = {
    "coco-inpainted": (read_coco_inpainted, ("train", "val", *TEST_PARTS), ()),
    "virat-std": (read_virat, (), ()),
    "kubric-change": (read_kubric, (), ()),
    "synthtext-change": (read_synthtext, (), ()),
    "openimages-inpainted": (read_openimages, (), ()),
    "changesim": (read_changesim, ("train",), ("matches",)),
    "vl-cmu-cd": (read_vl_cmu_cd, ("train",), ("matches",)),
    "pcd": (read_pcd, ("train",), ("matches", "fold")),
    "a-b-label": (read_a_b_label, ("train", "val"), ("matches",)),
}


def read_benchmark(name: str, folder: Path, options: Options) -> Iterator[LabelledPair]:
    read, splits, extras = BENCHMARKS[name]
    if options.split not in ("test", *splits):
        raise ValueError(f"{name} has no {options.split} split")
    if unused := [key for key in ("fold", "matches") if getattr(options, key) is not None and key not in extras]:
        raise ValueError(f"{name} takes no {unused[0]}")
    pairs, rng = read(require(folder), options), np.random.default_rng(0)
    if options.unchanged and read is not read_coco_inpainted:  # which has stored views of its own
        return (random_views(rng, replace(x, after=x.before, changes=[], homography=np.eye(3))) for x in pairs)
    return pairs
