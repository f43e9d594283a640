"""VIRAT-STD: surveillance frames from Spot-the-Diff (Jhamtani and Berg-Kirkpatrick), boxed by the CYWS authors."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...io.pickles import load_npy
from ..rows import parse_box
from ..schema import LabelledChange, LabelledPair
from .files import Options, labels_of, load_photo


def read_virat(folder: Path, options: Options) -> Iterator[LabelledPair]:
    annotations = load_npy(folder / "annotations.npy")
    with labels_of(folder / "annotations.npy"):
        labels = {str(name): [parse_box(np.ravel(box)) for box in boxes] for name, boxes in annotations.item().items()}
    for name, boxes in labels.items():
        before, after = (load_photo(folder / f"{name}{ending}.png") for ending in ("", "_2"))
        yield LabelledPair(before, after, [LabelledChange(None, box, box) for box in boxes], id=name)
