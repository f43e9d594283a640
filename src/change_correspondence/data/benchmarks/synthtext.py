"""Synthtext-Change (Sachdeva and Zisserman, 2023): words rendered onto backgrounds."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import h5py
import numpy as np

from ...geometry import bounds, clip_boxes, size_of
from ...io.images import load_image
from ..schema import LabelledChange, LabelledPair
from .files import Options, labels_of, load_photo, require


def read_synthtext(folder: Path, options: Options) -> Iterator[LabelledPair]:
    # The authors' README and code name these differently.
    path = require(folder / "synthtext-change.h5", folder / "custom.h5")
    background_folder = require(folder / "bg_img", folder / "bg_imgs")
    backgrounds = {file.name.partition(".")[0]: file for file in sorted(background_folder.iterdir())}
    if not h5py.is_hdf5(path):
        raise ValueError(f"{path} is not an HDF5 file")
    with h5py.File(path) as file:
        with labels_of(path):
            entries = file["data"].items()
        for name, entry in entries:
            with labels_of(path):
                after, corners = load_image(entry[()]), entry.attrs["wordBB"].reshape(2, 4, -1).T.astype(float)
            stem = name.partition(".")[0]
            before = cv2.resize(load_photo(backgrounds.get(stem, background_folder / f"{stem}.*")), size_of(after))
            changes = [LabelledChange("added", box, box) for box in clip_boxes(bounds(corners), size_of(after))]
            yield LabelledPair(before, after, changes, np.eye(3), id=name)
