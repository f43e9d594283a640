"""A user's pairs, checked and parted into those to learn from and those to validate on."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from numpy.random import Generator
from torch.utils.data import Subset
from tqdm import tqdm

from ..data.rows import Row
from ..data.schema import LabelledPair
from ..data.sources import Pairs, StreamedPairs
from ..data.storage import StoredPairs, named_pair
from ..io.files import digest
from ..models.configuration import DetectorConfig
from .batches import LabelledBatches, StreamedBatches
from .preparation import SPARE_RESOLUTION, prepared
from .survey import MOST_HELD_OUT, Holdout, choose_holdout, survey
from .variation import varied

SURVEYED_OF_A_STREAM = 500
MOST_VALIDATED = 1000
CACHE_BYTES = 2**29
BYTES_A_PIXEL = 18  # two photos, four masks and the flow


class Split:
    """Without `validation_pairs`, some of `pairs` are held out. `kept` lists the rest, and is None for a stream."""

    def __init__(self, pairs: Pairs, validation_pairs: Pairs | None, seed: int, group_share: float | None) -> None:
        self.pairs, self.group_share = pairs, group_share
        rows = islice(pairs.rows, SURVEYED_OF_A_STREAM) if isinstance(pairs, StreamedPairs) else pairs.rows
        self.surveyed = survey(tqdm(rows, "Checking", unit="pair", disable=None, leave=False), pairs.name)
        self.holdout = None if validation_pairs else choose_holdout(self.surveyed, seed, group_share)
        held_indices = self.holdout.indices if self.holdout else []
        self.held_out = picked(validation_pairs or pairs, held_indices)
        self.kept = None if isinstance(pairs, StreamedPairs) else sorted(set(range(len(pairs))) - set(held_indices))

        all_rows = self.surveyed + ([] if self.holdout else survey(self.held_out.rows, self.held_out.name))
        self.digest = digest(*(f"{row.labels}{row.groups}".encode() for row in all_rows))

    @property
    def is_synthesised(self) -> bool:
        """Only such pairs credit the photos that they were made from."""
        return any(row.terms for row in self.surveyed)

    def batches(self, config: DetectorConfig, batch_size: int, seed: int) -> LabelledBatches:
        if isinstance(self.pairs, StreamedPairs):
            epoch = partial(kept_rows, self.pairs, self.holdout)
            return StreamedBatches(config, epoch, batch_size, seed, partial(draw_row, config, self.pairs.name))
        return LabelledBatches(config, self.kept, batch_size, seed, CachedPairs(config, self.pairs))

    def examples(self, count: int) -> Iterator[LabelledPair]:
        """Up to `count` of the pairs to learn from: from all over the set, or from the start of a stream."""
        if isinstance(pairs := self.pairs, StreamedPairs):
            rows = not_held_out(pairs.rows, self.holdout)
            return (named_pair(row, pairs.name, 0) for row in islice(rows, count))
        return spread(pairs, self.kept or [], count)

    def held_out_examples(self, count: int) -> Iterator[LabelledPair]:
        return spread(self.held_out, range(len(self.held_out)), count)


def spread(pairs: StoredPairs, indices: Sequence[int], count: int) -> Iterator[LabelledPair]:
    step = 1 + (len(indices) - 1) // max(1, count)
    return (pairs[index] for index in indices[::step][:count])


def picked(pairs: Pairs, indices: Sequence[int]) -> StoredPairs:
    """The pairs at `indices`, or else the first. Those of a stream have to stay in memory, so they are fewer."""
    if isinstance(pairs, StreamedPairs):
        wanted = set((indices or range(MOST_HELD_OUT))[:MOST_HELD_OUT])
        rows: Any = [row for index, row in enumerate(islice(pairs.rows, max(wanted) + 1)) if index in wanted]
    else:
        rows = Subset(pairs.rows, (indices or range(len(pairs)))[:MOST_VALIDATED])  # type: ignore[arg-type]
    return StoredPairs(rows, pairs.name)


def kept_rows(pairs: StreamedPairs, holdout: Holdout | None, seed: int) -> Iterator[Row]:
    return not_held_out(pairs.shuffled_rows(seed), holdout)


def not_held_out(rows: Iterable[Row], holdout: Holdout | None) -> Iterator[Row]:
    return (row for row in rows if not (holdout and holdout.holds(row)))


def draw_row(config: DetectorConfig, name: str, rng: Generator, row: Row) -> LabelledPair:
    return varied(config, rng, prepared(config, named_pair(row, name, 0)))


class CachedPairs:
    """Draws pairs by their index. A small set is decoded and aligned only once."""

    def __init__(self, config: DetectorConfig, pairs: StoredPairs) -> None:
        self.config, self.pairs, self.cache = config, pairs, dict[int, LabelledPair]()
        self.room = CACHE_BYTES // (BYTES_A_PIXEL * (SPARE_RESOLUTION * config.working_size) ** 2)

    def __call__(self, rng: Generator, index: int) -> LabelledPair:
        pair = self.cache.get(index) or prepared(self.config, self.pairs[index])
        if len(self.cache) < self.room:
            self.cache[index] = pair
        return varied(self.config, rng, pair)
