"""One pass over a dataset before training: it finds bad rows, the resolution that the labels need, and a holdout."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..data.rows import Row, encode_labels, file_bytes, text_field
from ..data.storage import named_pair
from ..geometry import SIZE_DIVISOR, box_area, mean_side, size_of
from ..io.files import digest
from ..models.configuration import DetectorConfig
from .architectures import architecture_of

BOX_SIDE = 24  # working pixels: three cells, as what differs is often only a part of its box
MAX_WORKING_SIZE = 2048
HELD_OUT_SHARE, MOST_HELD_OUT = 0.15, 200
USUAL_GROUP_SHARE, LARGEST_GROUP_SHARE = 1 / 3, 1 / 2  # of all pairs, in one held-out group
# What related pairs have in common, the widest first.
GROUPINGS: dict[str, Callable[[Row], str]] = {
    "source photo": lambda row: text_field(row, "source"),
    "scene": lambda row: text_field(row, "scene").casefold(),
    "before photo": lambda row: digest(file_bytes(row["before"])),
    "after photo": lambda row: digest(file_bytes(row["after"])),
}


class Surveyed(NamedTuple):
    groups: tuple[str, ...]
    needed_sides: list[float]  # for each change, the working size at which it is large enough
    labels: str
    terms: frozenset[str]  # the licences of its photos
    has_kinds: bool


class Holdout(NamedTuple):
    grouping: str
    groups: set[str]
    indices: list[int]
    photos: set[frozenset[str]]  # of each pair, in either order

    def holds(self, row: Row) -> bool:
        groups = tuple(key(row) for key in GROUPINGS.values())
        return GROUPINGS[self.grouping](row) in self.groups or photos_of(groups) in self.photos


def photos_of(groups: tuple[str, ...]) -> frozenset[str]:
    return frozenset(groups[-2:])


def survey(rows: Iterable[Row], name: str) -> list[Surveyed]:
    surveyed = []
    for index, row in enumerate(rows):
        pair = named_pair(row, name, index)
        sides = np.array([mean_side(size_of(photo)) for photo in (pair.before, pair.after)])
        needed = np.fmax.reduce(sides * np.minimum(1, BOX_SIDE / np.sqrt(box_area(pair.boxes).clip(1))), -1)
        labels = digest(json.dumps(encode_labels(pair)).encode())
        terms = frozenset(credit["license"] for credit in row.get("credits") or ())
        groups = tuple(key(row) for key in GROUPINGS.values())
        has_kinds = any(change.kind for change in pair.changes)
        surveyed.append(Surveyed(groups, needed.tolist(), labels, terms, has_kinds))
    if not surveyed:
        raise ValueError(f"{name}: there are no pairs")
    return surveyed


def needed_working_size(config: DetectorConfig, surveyed: Sequence[Surveyed]) -> int:
    """Enough for nine changes in ten. It is never lowered, nor raised by a little."""
    sides = [side for row in surveyed for side in row.needed_sides]
    needed = np.quantile(sides, 0.9) if sides else 0
    if needed < 1.25 * config.working_size or not architecture_of(config).takes_any_size:
        return config.working_size
    return min(MAX_WORKING_SIZE, math.ceil(needed / SIZE_DIVISOR) * SIZE_DIVISOR)


def choose_holdout(surveyed: Sequence[Surveyed], seed: int, group_share: float | None = USUAL_GROUP_SHARE) -> Holdout:
    """Whole groups, about 15% of the pairs, by the widest grouping that leaves most of them to train on.

    A group of more than `group_share` of the pairs is taken only if no grouping has a smaller one.
    """
    shares = [group_share, LARGEST_GROUP_SHARE] if group_share else [LARGEST_GROUP_SHARE]
    wanted = min(MOST_HELD_OUT, math.ceil(HELD_OUT_SHARE * len(surveyed)))
    for largest_share, (level, grouping) in product(shares, enumerate(GROUPINGS)):
        sizes = Counter(row.groups[level] for row in surveyed if row.groups[level])
        changed = {row.groups[level] for row in surveyed if row.needed_sides}
        # A group with changes comes first: without one, nothing would measure recall.
        order = np.random.default_rng(seed).permutation(list(sizes)).tolist()
        order = [group for group in order if sizes[group] <= largest_share * len(surveyed)]
        first = min(order, key=lambda group: (group not in changed, sizes[group] > 1.5 * wanted), default=None)
        if first is None:
            continue
        groups, count = {first}, sizes[first]
        for group in order:
            if count < wanted and group not in groups and count + sizes[group] <= 1.5 * wanted:
                groups.add(group)
                count += sizes[group]
        photos = {photos_of(row.groups) for row in surveyed if row.groups[level] in groups}
        indices = [index for index, row in enumerate(surveyed) if photos_of(row.groups) in photos]
        if len(indices) < len(surveyed):
            return Holdout(grouping, groups, indices, photos)
    raise ValueError("training needs at least two different pairs, as one is held out to validate on")
