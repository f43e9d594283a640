"""Training batches. Each depends only on the seed and its index, so a resumed run sees what an unbroken one would."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from ..data.photos import PhotoCollection
from ..data.schema import LabelledPair
from ..data.synthesis.pairs import training_pair
from ..geometry import Size
from ..models.configuration import DetectorConfig
from .collator import collate

# Mostly small frames, which are cheap, and some near the size used for inference.
FRAME_SIZES = {(224, 160): 0.35, (256, 192): 0.3, (192, 256): 0.15, (192, 192): 0.1, (320, 256): 0.1}


class SyntheticBatches(Dataset):
    """Endless new pairs, made from single photos. `sizes` gives each frame size its share of the batches."""

    def __init__(
        self,
        config: DetectorConfig,
        photos: PhotoCollection,
        batch_size: int,
        seed: int = 0,
        sizes: Mapping[Size, float] = FRAME_SIZES,
        make_pair: Callable[[Generator, PhotoCollection, Size], LabelledPair] = training_pair,
    ) -> None:
        self.config, self.photos, self.batch_size, self.seed = config, photos, batch_size, seed
        self.sizes, self.make_pair = sizes, make_pair

    def __getitem__(self, index: int) -> dict[str, Any]:
        # Neighbouring batches share a size, so that parallel processes take equally long over a step.
        choice = np.random.default_rng([self.seed, index // 8]).choice(len(self.sizes), p=list(self.sizes.values()))
        size, rng = list(self.sizes)[choice], np.random.default_rng([self.seed, index, 1])
        pairs = [self.make_pair(rng, self.photos, size) for _ in range(self.batch_size)]
        return collate(rng, self.config, pairs, size)


Draw = Callable[[Generator, Any], LabelledPair]


class LabelledBatches(Dataset):
    """Epoch after epoch of `items`, each in a new order. They are labelled pairs, or what `draw` makes one from."""

    def __init__(
        self, config: DetectorConfig, items: Any, batch_size: int, seed: int = 0, draw: Draw | None = None
    ) -> None:
        self.config, self.items, self.batch_size, self.seed, self.draw = config, items, batch_size, seed, draw

    def item(self, position: int) -> Any:
        epoch, place = divmod(position, len(self.items))
        return self.items[int(epoch_order(self.seed, epoch, len(self.items))[place])]

    def __getitem__(self, index: int) -> dict[str, Any]:
        rng = np.random.default_rng([self.seed, index, 1])
        items = map(self.item, range(index * self.batch_size, (index + 1) * self.batch_size))
        return collate(rng, self.config, [self.draw(rng, item) if self.draw else item for item in items])


class StreamedBatches(LabelledBatches):
    """`items(seed)` gives one shuffled epoch. Indices must rise: what lies between them is read and passed over."""

    stream: Iterator[tuple[int, Any]] | None = None

    def item(self, position: int) -> Any:
        self.stream = self.stream or enumerate(self.epochs())
        return next(item for at, item in self.stream if at == position)

    def epochs(self) -> Iterator[Any]:
        for epoch in count():
            yield from self.items(self.seed * 2**20 + epoch)


class MixedBatches(Dataset):
    """A batch from each source in turn."""

    def __init__(self, sources: Sequence[Dataset]) -> None:
        self.sources = sources

    def __getitem__(self, index: int) -> dict[str, Any]:
        position, source = divmod(index, len(self.sources))
        return self.sources[source][position]


@lru_cache(maxsize=2)
def epoch_order(seed: int, epoch: int, length: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(length)
