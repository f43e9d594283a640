"""Labelled pairs as Parquet files that `datasets` loads."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import pyarrow as pa
from datasets import Features, Image, List, Value
from pyarrow.parquet import ParquetWriter

from ..io.files import replacing
from ..result import BOX_KEYS
from .rows import IMAGE_FIELDS, Row

GROUP_ROWS = 20  # held in memory while writing, and read together while streaming
TEXT, NUMBERS = Value("string"), List(Value("float64"))
# Stated, because `datasets` infers other types for columns that are all null or empty.
FEATURES = Features(
    {
        "id": TEXT,
        **{name: Image() for name in IMAGE_FIELDS},
        "changes": List({"kind": TEXT, "box_before": NUMBERS, "box_after": NUMBERS, "outline": List(NUMBERS)}),
        "homography": List(NUMBERS),
        "flow": Value("binary"),
        "ignore_before": List(NUMBERS),
        "ignore_after": List(NUMBERS),
        "scene": TEXT,
        "source": TEXT,
        "credits": List({"photo": TEXT, "license": TEXT}),
    }
)


def shard_path(folder: Path, split: str, number: int) -> Path:
    return folder / "data" / f"{split}-{number:05}.parquet"


def write_shard(rows: Iterable[Row], path: Path) -> int:
    """The rows' files are bytes. The shard appears only once it is whole. Returns the number of rows."""
    path.parent.mkdir(exist_ok=True)
    stored = (row | {name: {"bytes": row[name]} for name in IMAGE_FIELDS if row.get(name)} for row in rows)
    count = 0
    with replacing(path) as partial, ParquetWriter(partial, FEATURES.arrow_schema, compression="zstd") as writer:
        while group := list(islice(stored, GROUP_ROWS)):
            writer.write_table(pa.Table.from_pylist(group, FEATURES.arrow_schema))
            count += len(group)
    return count


PIXEL_BOX = dict.fromkeys(BOX_KEYS, Value("int32"))
# For `Dataset.map`, which cannot infer the type of `changes` from pairs that have none.
RESULT_FEATURES = Features(
    verdict=Value("string"),
    changes=List({"score": Value("float64"), "kind": Value("string"), "box_before": PIXEL_BOX, "box_after": PIXEL_BOX}),
    moves=List({"score": Value("float64"), "box_before": PIXEL_BOX, "box_after": PIXEL_BOX}),
    cause=Value("string"),
    reason=Value("string"),
    top_score=Value("float64"),
    min_size=Value("int32"),
    alignment={
        "matrix": List(List(Value("float64"))),
        "overlap_before": Value("float64"),
        "overlap_after": Value("float64"),
    },
)
