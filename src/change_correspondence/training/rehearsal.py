"""Keeps a model from going blind while it is fine-tuned, by holding it to what it said before on other changes.

The pairs are synthesised as it trains, from the bundled example photos and from the user's own.
"""

from collections.abc import Iterable
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load, save
from torch.utils.data import Dataset

from ..data.photos import LONGEST_PHOTO_SIDE, PhotoCollection, shrink
from ..data.schema import LabelledPair
from ..data.synthesis.pairs import comparable_pair, training_pair
from ..examples import EXAMPLES
from ..geometry import box_area
from ..models.default.modeling import ChangeCorrespondenceModel
from .collator import collate

FRAME_SIZE = (256, 192)
PAIRS_A_BATCH = 4
REMEMBERED_BATCHES = 100  # making a batch takes as long as learning from it, so they come round again
CHECKED_PAIRS, CHECKED_SIZE, SMALLEST_CHECKED = 24, (320, 240), 14


class RehearsedBatches(Dataset):
    """Each of `batches`, with a `rehearsal` of general pairs and the starting model's answers to them."""

    def __init__(self, batches: Dataset, model: Any, own_folder: Path, seed: int) -> None:
        self.batches, self.seed = batches, seed
        # As bytes, because a data worker is handed each tensor as an open file, and cannot take hundreds.
        self.config = deepcopy(model.config)
        self.weights = save({name: weight.contiguous() for name, weight in model.state_dict().items()})
        self.collections = PhotoCollection(EXAMPLES, "all"), PhotoCollection(own_folder, "all")
        self.remembered: dict[int, dict[str, Any]] = {}

    @cached_property
    def teacher(self) -> ChangeCorrespondenceModel:
        model = ChangeCorrespondenceModel(self.config)
        model.load_state_dict(load(self.weights))
        return model.eval()

    def __getitem__(self, index: int) -> dict[str, Any]:
        number = index % REMEMBERED_BATCHES
        if number not in self.remembered:
            self.remembered[number] = self.rehearsal(np.random.default_rng([self.seed, number, 2]))
        return self.batches[index] | {"rehearsal": deepcopy(self.remembered[number])}

    def rehearsal(self, rng: np.random.Generator) -> dict[str, Any]:
        pairs = [training_pair(rng, self.collections[row % 2], FRAME_SIZE) for row in range(PAIRS_A_BATCH)]
        inputs = collate(rng, self.teacher.config, pairs, FRAME_SIZE)
        del inputs["labels"]
        with torch.no_grad():
            answers = self.teacher.maps(**inputs)
        return inputs | {"answers": {name: x for name, x in answers._asdict().items() if name != "matching"}}


def folder_of(photos: Iterable[np.ndarray]) -> TemporaryDirectory:
    """Data workers are other processes, so they get the user's photos as files."""
    folder = TemporaryDirectory(prefix="change-correspondence-")
    for number, photo in enumerate(photos):
        Image.fromarray(shrink(photo, LONGEST_PHOTO_SIDE)).save(Path(folder.name, f"{number}.png"), compress_level=1)
    return folder


def general_pairs() -> list[LabelledPair]:
    """Always the same synthetic pairs, none of them rehearsed, on which to check the general ability."""
    photos, rng, pairs = PhotoCollection(EXAMPLES, "all"), np.random.default_rng([0, 0, 3]), list[LabelledPair]()
    while len(pairs) < CHECKED_PAIRS:
        pair = comparable_pair(rng, photos, CHECKED_SIZE, len(pairs) % 4)
        if (box_area(pair.boxes) >= SMALLEST_CHECKED**2).all():
            pairs.append(pair)
    return pairs
