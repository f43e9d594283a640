"""COCO-Inpainted (Sachdeva and Zisserman, 2023): versions of COCO photos, each with some objects removed."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry import size_of
from ...io.pickles import load_npy, load_pickle, load_tensors
from ..augmentation import apply_views
from ..schema import LabelledChange, LabelledPair
from .files import Options, find, labels_of, load_photo, require, same_size

TEST_PARTS = ("small", "medium", "large")
ORIGINAL = "0"
Polygons = list[np.ndarray]


class CocoInpainted:
    """One of the folders `train` and `test/*`.

    A version's name is the decimal bit set of its removed objects, the first object in the highest bit.
    """

    def __init__(self, folder: Path, split: str, as_published: bool = False) -> None:
        self.folder, self.as_published = require(folder), as_published
        splits = load_pickle(folder / "data_split.pkl")
        with labels_of(folder / "data_split.pkl"):
            self.indices = [str(index) for index in splits[split]]
        self.versions = defaultdict(list)
        for match in find(folder / "inpainted", r"(.+)_mask(\d*)\.png", "<index>_mask<objects>.png"):
            self.versions[match[1]].append(match[2])
        if missing := [index for index in self.indices if index not in self.versions]:
            raise FileNotFoundError(f"{folder / 'inpainted' / missing[0]}_mask<objects>.png: no such file")

    def objects(self, index: str) -> list[Polygons]:
        annotations = load_npy(path := self.folder / "metadata" / f"{index}.npy")
        with labels_of(path):
            return [[np.array(part, float).reshape(-1, 2) for part in x["segmentation"]] for x in annotations]

    def original(self, index: str) -> np.ndarray:
        return load_photo(self.folder / "images_and_masks" / f"{index}.png")

    def between(self, index: str, first: str, second: str) -> LabelledPair:
        """Two versions of a photo, seen from one viewpoint."""
        original, objects = self.original(index), self.objects(index)
        photos, removed = [], []
        for version in first, second:
            path = self.folder / "inpainted" / f"{index}_mask{version}.png"
            photos.append(original if version == ORIGINAL else same_size(load_photo(path), original, self.as_published))
            removed.append(f"{int(version):0{len(objects)}b}" if version else "1" * len(objects))
            if len(removed[-1]) != len(objects):
                raise ValueError(f"{path} names more objects than metadata/{index}.npy lists")
        changes = [
            change("removed" if gone_after == "1" else "added", polygons)
            for polygons, gone_before, gone_after in zip(objects, *removed, strict=True)
            if gone_before != gone_after
        ]
        return LabelledPair(photos[0], photos[1], changes, np.eye(3), id=index, scene=self.folder.name)

    def test_pair(self, index: str, unchanged: bool) -> LabelledPair:
        """The stored photos are not warped: the benchmark is their replay through stored parameters."""
        pair = self.between(index, ORIGINAL, ORIGINAL if unchanged else self.versions[index][0])
        paths = [self.folder / "test_augmentations" / view / f"{index}.params" for view in ("original", "inpainted")]
        parameters = [load_tensors(path) for path in paths]
        with labels_of(paths[0]):
            return apply_views(pair, parameters)

    def draw(self, rng: Generator, index: str) -> LabelledPair:
        """A training pair: two versions of the photo, or the photo with another's objects pasted into one view."""
        if rng.random() < 0.5:
            return self.between(index, *rng.choice([ORIGINAL, *self.versions[index]], 2, replace=False))
        photo, donor_index = self.original(index), self.indices[rng.integers(len(self.indices))]
        donor, size = self.original(donor_index), size_of(photo)
        objects = [[part * size / size_of(donor) for part in polygons] for polygons in self.objects(donor_index)]
        mask = np.zeros(size[::-1], np.uint8)
        for part in (part for polygons in objects for part in polygons):
            cv2.fillPoly(mask, [part.round().astype(np.int32)], 1)
        pasted = np.where(mask[..., None], cv2.resize(donor, size), photo)
        before, after, kind = (photo, pasted, "added") if rng.random() < 0.5 else (pasted, photo, "removed")
        return LabelledPair(before, after, [change(kind, polygons) for polygons in objects], np.eye(3), id=index)


def change(kind: str, polygons: Polygons) -> LabelledChange:
    return LabelledChange.around(kind, np.concatenate(polygons))


def read_coco_inpainted(folder: Path, options: Options) -> Iterator[LabelledPair]:
    split, as_published, unchanged = options.split, options.as_published, options.unchanged
    if split in ("train", "val"):
        if unchanged:
            raise ValueError("the no-change pairs are made from the test split")
        photos, rng = CocoInpainted(folder / "train", split, as_published), np.random.default_rng(0)
        return (photos.draw(rng, index) for index in photos.indices)
    names = TEST_PARTS if split == "test" else [split]
    parts = [CocoInpainted(folder / "test" / name, "test", as_published) for name in names]
    return (part.test_pair(index, unchanged) for part in parts for index in part.indices)
