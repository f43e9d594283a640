"""Labelled pairs in a `datasets` image folder, whose `metadata.jsonl` has one pair a line."""

import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..io.files import new_folder, read_text
from ..io.images import load_image
from ..io.tables import find_file
from ..result import SIDES
from .rows import (
    FILE_FIELDS,
    IMAGE_FIELDS,
    Row,
    decode_row,
    encode_image,
    encode_pair,
    file_bytes,
    naming,
    parse_labels,
)
from .schema import LabelledPair

METADATA = "metadata.jsonl"
FILE_COLUMNS = {name: f"{name}_file_name" for name in IMAGE_FIELDS} | {"flow": "flow_path"}


class StoredPairs(Sequence[LabelledPair]):
    """Photos are read when their pair is. `name` is what errors call the whole set."""

    def __init__(self, rows: Sequence[Row], name: str) -> None:
        self.rows, self.name = rows, name

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> LabelledPair:  # type: ignore[override]
        return named_pair(self.rows[index], self.name, index)


def named_pair(row: Row, name: str, index: int) -> LabelledPair:
    name = row.get("set", name)
    with naming(f"{name}, line {row['line']}" if "line" in row else f"{name}, row {row.get('id') or index + 1}"):
        return decode_row({"id": index + 1} | row)


def read_pairs(folder: str | Path) -> StoredPairs:
    """All labels are checked at once."""
    path, rows = Path(folder) / METADATA, []
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file, so {folder} is not a folder of labelled pairs")
    for number, line in enumerate(read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            with naming(f"{path}, line {number}"):
                parse_labels(row := parse_line(line) | {"line": number})
                for name, column in FILE_COLUMNS.items():
                    stored = row[column] if name in SIDES else row.get(column)
                    row[name] = find_file(path.parent, str(stored)) if stored else None
            rows.append(row)
    if not rows:
        raise ValueError(f"{path}: there are no pairs")
    return StoredPairs(rows, str(path))


def parse_line(line: str) -> Row:
    try:
        if isinstance(row := json.loads(line), dict):
            return row
    except json.JSONDecodeError as error:
        raise ValueError(f"each line must be one JSON object ({error.msg}, at column {error.colno})") from error
    raise ValueError("each line must be one JSON object, with no list around them")


def write_pairs(pairs: Iterable[LabelledPair], folder: str | Path) -> int:
    """Write a new folder, which appears only once it is whole. Returns the number of pairs."""
    return write_rows(map(encode_pair, pairs), folder)


def write_rows(rows: Iterable[Row], folder: str | Path) -> int:
    """The same for rows. A file given by its path is copied as it is, once."""
    count, copied = 0, dict[Path, str]()
    with new_folder(Path(folder)) as partial, open(partial / METADATA, "w", encoding="utf-8") as metadata:
        for count, row in enumerate(rows, 1):
            names = {}
            for name in (name for name in FILE_FIELDS if row.get(name) is not None):
                file = row[name]
                if isinstance(file, Path):
                    copied[file] = copied.get(file) or copy_photo(file, partial / f"{count:07}_{name}")
                    names[FILE_COLUMNS[name]] = copied[file]
                else:
                    target = f"{count:07}_{name}{'.npy' if name == 'flow' else '.png'}"
                    (partial / target).write_bytes(file_bytes(file))
                    names[FILE_COLUMNS[name]] = target
            labels = {name: value for name, value in row.items() if name not in (*FILE_FIELDS, "line")}
            print(json.dumps(names | labels), file=metadata)
        if not count:
            raise ValueError("there are no pairs to write")
    return count


def copy_photo(source: Path, stem: Path) -> str:
    """Returns the copy's name. A format that `datasets` cannot open becomes a PNG of the same pixels."""
    if source.suffix.lower() in (".heic", ".heif", ".hif"):
        (target := stem.with_suffix(".png")).write_bytes(encode_image(load_image(source)))
    else:
        shutil.copyfile(source, target := stem.with_suffix(source.suffix.lower()))
    return target.name
