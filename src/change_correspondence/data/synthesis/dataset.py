"""Writes synthetic pairs as a Parquet dataset. A pair depends only on the recipe and its number."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from ...geometry import Size
from ...io.files import begin_or_resume, digest
from ...io.images import ImageError
from ..parquet import shard_path, write_shard
from ..photos import PhotoCollection
from ..rows import Row, decode_row, encode_pair
from ..schema import LabelledPair
from .inpainting import classical_fill, lama_fill
from .presets import PRESETS

PREVIEW_PAIRS = 12
MOST_UNREADABLE = 50  # draws in a row
warn_once = cache(logging.getLogger(__name__).warning)


@dataclass(frozen=True)
class Recipe:
    """`validation_pairs` come from photos that the other pairs never use. `license` is for photos that state none."""

    pairs: int
    validation_pairs: int = 0
    preset: str = "default"
    size: Size = (320, 240)
    seed: int = 0
    shard_size: int = 500
    license: str = "unknown"


class SyntheticRows(Dataset):
    def __init__(self, photos: PhotoCollection, recipe: Recipe, split: str) -> None:
        self.photos, self.recipe, self.split = photos, recipe, split

    def __getitem__(self, index: int) -> Row:
        """A pair that draws an unreadable photo is drawn again."""
        rng = np.random.default_rng([self.recipe.seed, self.split == "validation", index])
        for _ in range(MOST_UNREADABLE):
            try:
                return self.row(rng, index)
            except ImageError as error:
                warn_once(f"Passed over {error}")
        return self.row(rng, index)

    def row(self, rng: np.random.Generator, index: int) -> Row:
        recipe, photos = self.recipe, self.photos.recording()
        row = encode_pair(PRESETS[recipe.preset](rng, photos, recipe.size), compact=True)
        terms = {photo.name: photo.license or recipe.license for photo in photos.used or ()}
        credits = [{"photo": name, "license": license} for name, license in terms.items()]
        return row | {"id": f"{self.split}-{index}", "source": next(iter(terms), ""), "credits": credits}


class Synthesis:
    """A recipe applied to a folder of photos. `facts` is all that the pairs depend on."""

    def __init__(self, photos: Path, recipe: Recipe, lama: Path | None = None) -> None:
        inpaint = partial(lama_fill, lama) if lama else classical_fill
        counts = {"train": recipe.pairs, "validation": recipe.validation_pairs}
        self.recipe, self.counts = recipe, {split: count for split, count in counts.items() if count}
        is_split = len(self.counts) > 1
        self.sources = {
            split: SyntheticRows(PhotoCollection(photos, split if is_split else "all", inpaint), recipe, split)
            for split in self.counts
        }
        used = [photo for source in self.sources.values() for photo in source.photos.photos]
        self.facts = asdict(recipe) | {
            "photos": len(used),
            "photos_digest": digest(json.dumps([(photo.name, photo.path.stat().st_size) for photo in used]).encode()),
            "labels_digest": digest(*(photo.label_bytes() for photo in used)),
            "has_masks": self.sources["train"].photos.has_masks,
            "inpainter": f"LaMa, weights {digest(lama.read_bytes())}" if lama else "classical (Telea)",
            "terms": Counter(photo.license or recipe.license for photo in used),
        }

    def examples(self) -> list[LabelledPair]:
        return [decode_row(self.sources["train"][index]) for index in range(min(PREVIEW_PAIRS, self.recipe.pairs))]

    def write(self, output: Path, part: tuple[int, int] = (1, 1), workers: int = 0) -> None:
        """Write the missing shards; of every `part[1]`, only number `part[0]`."""
        begin_or_resume(output, self.facts)
        size = self.recipe.shard_size
        for split, count in self.counts.items():
            missing = {
                path: range(count)[number * size :][:size]
                for number in range(part[0] - 1, -(-count // size), part[1])
                if not (path := shard_path(output, split, number)).exists()
            }
            rows = made_rows(self.sources[split], list(missing.values()), workers)
            for path, indices in missing.items():
                write_shard(islice(rows, len(indices)), path)
            next(rows, None)  # lets the bar and the workers finish


def made_rows(source: SyntheticRows, shards: list[range], workers: int) -> Iterator[Row]:
    chunks = (list(shard[start : start + 10]) for shard in shards for start in range(0, len(shard), 10))
    loader = DataLoader(source, batch_sampler=chunks, collate_fn=list, num_workers=workers, worker_init_fn=one_thread)
    with tqdm(desc=source.split, total=sum(map(len, shards)), unit="pair", disable=None) as bar:
        for rows in loader:
            bar.update(len(rows))
            yield from rows


def one_thread(worker: int) -> None:
    """The loader limits torch's threads itself."""
    cv2.setNumThreads(0)
