"""Opens labelled pairs wherever they are: an image folder, Parquet files or a Hub dataset."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from torch.utils import data

from ..io.files import digest
from ..io.images import load_image
from .listing import list_pairs
from .rows import IMAGE_FIELDS, Row
from .schema import LabelledPair
from .storage import METADATA, StoredPairs, named_pair, read_pairs

SPLIT_NAMES = {"val": "validation", "valid": "validation", "dev": "validation"}
SHUFFLE_BUFFER = 128


class StreamedPairs:
    """Pairs that can only be read in order."""

    def __init__(self, rows: Any, name: str) -> None:
        self.rows, self.name = rows, name

    def __iter__(self) -> Iterator[LabelledPair]:
        return (named_pair(row, self.name, index) for index, row in enumerate(self.rows))

    def shuffled_rows(self, seed: int) -> Iterator[Row]:
        # Reading several shards at once would cost a pause of seconds after every epoch.
        shuffled = self.rows.shuffle(seed=seed, buffer_size=SHUFFLE_BUFFER, max_buffer_input_shards=1)
        # Plain iteration in a data worker would give it only its share of the shards, which may be none.
        for columns in shuffled.iter(batch_size=1):
            yield {name: values[0] for name, values in columns.items()}


Pairs = StoredPairs | StreamedPairs


def open_splits(name: str | Path, streaming: bool = False) -> dict[str, Pairs]:
    """A set without splits is all "train". An image folder is read file by file, so it needs no streaming."""
    path = Path(name)
    if path.name == METADATA or (path / METADATA).is_file():
        return {"train": read_pairs(path if path.is_dir() else path.parent)}
    if folders := sorted(metadata.parent for metadata in path.glob(f"*/{METADATA}")):
        return with_usual_names({folder.name: read_pairs(folder) for folder in folders})
    if path.is_file() and path.suffix.lower() != ".parquet":
        raise ValueError(f"{name} is not a Parquet file; `import` turns CSV and COCO labels into pairs")
    if path.is_dir() and not any(path.rglob("*.parquet")):
        raise ValueError(f"{name} has neither {METADATA} nor Parquet files; `synthesize` makes pairs from plain photos")
    if not path.exists() and (len(path.parts) != 2 or path.suffix == ".parquet" or path.parent.is_dir()):
        raise FileNotFoundError(f"{name}: no such file or folder")

    from datasets import Dataset, Image, IterableDataset, load_dataset  # slow, and not needed for an image folder
    from datasets.exceptions import DatasetsError

    try:
        if path.is_file():
            splits = {"train": (IterableDataset if streaming else Dataset).from_parquet(glob.escape(str(path)))}
        elif path.is_dir():
            splits = load_dataset(str(path.resolve()), streaming=streaming, cache_dir=own_cache(path))
        else:
            splits = load_dataset(str(name), streaming=streaming)
    except DatasetsError as error:
        raise ValueError(f"{name}: {error.__cause__ or error}") from error
    opened: dict[str, Pairs] = {}
    for split, rows in splits.items():
        for column in set(IMAGE_FIELDS) & set(rows.column_names or ()):
            rows = rows.cast_column(column, Image(decode=False))
        opened[split] = (StreamedPairs if streaming else StoredPairs)(rows, f"{name}, {split}")
    return with_usual_names(opened)


def with_usual_names(splits: dict[str, Pairs]) -> dict[str, Pairs]:
    """`val` becomes `validation`, unless a split has that name already."""
    renamed: dict[str, Pairs] = {}
    for name, pairs in splits.items():
        usual = SPLIT_NAMES.get(name, name)
        renamed[name if usual in splits or usual in renamed else usual] = pairs
    return renamed


def open_joined(names: Sequence[str | Path], streaming: bool = False) -> dict[str, Pairs]:
    """The train and validation splits of several sets, each as one."""
    sets = [open_splits(name, streaming) for name in names]
    for name, splits in zip(names, sets, strict=True):
        if "train" not in splits:
            raise ValueError(f"{name} has no train split, only {', '.join(splits)}")
    if len(sets) == 1:
        return sets[0]
    if streaming:
        raise ValueError("only one dataset can be streamed")
    parts = {split: [splits[split] for splits in sets if split in splits] for split in ("train", "validation")}
    return {split: joined(each) for split, each in parts.items() if each}


def joined(sets: list[Any]) -> StoredPairs:
    rows: Any = data.ConcatDataset([NamedRows(pairs) for pairs in sets])
    return StoredPairs(rows, " and ".join(pairs.name for pairs in sets))


class NamedRows(data.Dataset):
    """Rows that say which set they are from, for error messages."""

    def __init__(self, pairs: StoredPairs) -> None:
        self.pairs = pairs

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> Row:
        return {"id": index + 1} | self.pairs.rows[index] | {"set": self.pairs.name}


def own_cache(folder: Path) -> str:
    """`datasets` knows a folder only by its last name and its card, so it would serve another one's rows."""
    from datasets import config

    files = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.resolve().rglob("*.parquet")]
    return str(Path(config.HF_DATASETS_CACHE, "change-correspondence", digest(repr(sorted(files)).encode())))


def open_pairs(name: str | Path, split: str | None = None, streaming: bool = False) -> Pairs:
    """One split. It need not be named if it is the only one."""
    splits = open_splits(name, streaming)
    if split is None and len(splits) == 1:
        return next(iter(splits.values()))
    if split not in splits:
        raise ValueError(f"{name} has the splits {', '.join(splits)}: choose one with --split")
    return splits[split]


def open_unchanged_pairs(first: str, second: str | None = None, split: str | None = None) -> Iterable[LabelledPair]:
    """A labelled set; or photos listed as for `compare_many`, which count as unchanged."""
    if second is None and Path(first).suffix.lower() not in (".csv", ".tsv"):
        return open_pairs(first, split)
    listed = list_pairs(first, second)
    for pair in listed:
        if not pair.is_whole:
            raise ValueError(pair.problem or f"{pair.before or pair.after}: the other folder has no photo of that name")
    return (LabelledPair(load_image(str(pair.before)), load_image(str(pair.after))) for pair in listed)
