"""Labelled pairs on disk: a `datasets` image folder, whose `metadata.jsonl` has one pair a line."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..images import load_image, load_mask
from ..postprocessing import SIDES
from .schema import KINDS, LabelledChange, LabelledPair

METADATA = "metadata.jsonl"
PHOTO_FIELDS = tuple(f"{side}_file_name" for side in SIDES)
MASK_FIELDS = tuple(f"mask_{side}_file_name" for side in SIDES)
FLOW_FIELD = "flow_path"
Row = dict[str, Any]


class StoredPairs(Sequence[LabelledPair]):
    """All labels are checked at once; photos are read when their pair is."""

    def __init__(self, folder: Path, rows: list[Row]) -> None:
        self.folder, self.rows = folder, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> LabelledPair:  # type: ignore[override]
        row = self.rows[index]
        before, after = (load_image(self.folder / row[field]) for field in PHOTO_FIELDS)
        pair = LabelledPair(before, after, **parse_labels(row))
        first, second = (self.dense(row.get(MASK_FIELDS[side]), photo) for side, photo in enumerate((before, after)))
        pair.masks, pair.flow = (first, second), self.dense(row.get(FLOW_FIELD), after)
        return pair

    def dense(self, name: str | None, photo: np.ndarray) -> np.ndarray | None:
        """A mask, or a flow, that has the size of `photo`."""
        if not name:
            return None
        path, is_flow = self.folder / name, name.endswith(".npy")
        values = np.load(path, allow_pickle=False).astype(np.float32) if is_flow else load_mask(path)
        if values.shape != (shape := photo.shape[:2] + (2,) * is_flow):
            raise ValueError(f"{path} has shape {values.shape}, but its photo needs {shape}")
        return values


def read_pairs(folder: str | Path) -> StoredPairs:
    path, rows = Path(folder) / METADATA, []
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file, so {folder} is not a folder of labelled pairs")
    for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = {"id": str(number)} | json.loads(line)
            parse_labels(row)
            optional = filter(None, map(row.get, (*MASK_FIELDS, FLOW_FIELD)))
            for name in [*(row[field] for field in PHOTO_FIELDS), *optional]:
                if not (path.parent / name).is_file():
                    raise ValueError(f"{name}: no such file")
        except KeyError as error:
            raise ValueError(f"{path}, line {number}: the field {error} is missing") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(f"{path}, line {number}: {error}") from error
        rows.append(row)
    if not rows:
        raise ValueError(f"{path}: there are no pairs")
    return StoredPairs(path.parent, rows)


def parse_labels(row: Row) -> dict[str, Any]:
    if not isinstance(row["changes"], list):
        raise ValueError('"changes" must be a list; an empty one means that nothing changed')
    return {
        "changes": [parse_change(change) for change in row["changes"]],
        "homography": parse_array(row.get("homography"), (3, 3)),
        "ignore": tuple(
            np.reshape([parse_box(box) for box in row.get(f"ignore_{side}") or []], (-1, 4)) for side in SIDES
        ),
        "id": str(row["id"]),
        "scene": str(row.get("scene") or ""),
    }


def parse_change(fields: Row) -> LabelledChange:
    before, after = (None if (box := fields.get(f"box_{side}")) is None else parse_box(box) for side in SIDES)
    if before is None and after is None:
        raise ValueError("a change needs box_before, box_after or both")
    if fields.get("kind") not in KINDS:
        raise ValueError(f"kind must be added, removed, replaced or null, not {fields['kind']}")
    return LabelledChange(fields.get("kind"), before, after, parse_array(fields.get("outline"), (-1, 2)))


def parse_box(values: Any) -> np.ndarray:
    box = np.array(values, float)
    if box.shape != (4,) or not np.isfinite(box).all() or (box[2:] < box[:2]).any():
        raise ValueError(f"{values} is not a box [xmin, ymin, xmax, ymax]")
    return box


def parse_array(values: Any, shape: tuple[int, int]) -> np.ndarray | None:
    return None if values is None else np.array(values, float).reshape(shape)


def write_pairs(pairs: Iterable[LabelledPair], folder: str | Path) -> int:
    """Write a new folder, which appears only once it is whole. Returns the number of pairs."""
    folder = Path(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        partial, count = Path(scratch, "pairs"), 0
        partial.mkdir()
        with open(partial / METADATA, "w", encoding="utf-8") as metadata:
            for count, pair in enumerate(pairs, 1):
                names = write_files(pair, partial, f"{count:07}")
                print(json.dumps(names | label_fields(pair), default=np.ndarray.tolist), file=metadata)
        if not count:
            raise ValueError("there are no pairs to write")
        partial.rename(folder)  # this fails rather than replace a folder that holds anything
    return count


def write_files(pair: LabelledPair, folder: Path, stem: str) -> Row:
    names = {}
    for field, pixels in zip(PHOTO_FIELDS + MASK_FIELDS, (pair.before, pair.after, *pair.masks), strict=True):
        if pixels is not None:
            names[field] = f"{stem}_{field.removesuffix('_file_name')}.png"
            Image.fromarray(pixels).save(folder / names[field], compress_level=1)
    if pair.flow is not None:
        names[FLOW_FIELD] = f"{stem}_flow.npy"
        np.save(folder / names[FLOW_FIELD], pair.flow.astype(np.float32))
    return names


def label_fields(pair: LabelledPair) -> Row:
    return {
        "id": pair.id,
        "scene": pair.scene,
        "changes": [vars(change) for change in pair.changes],
        "homography": pair.homography,
        "ignore_before": pair.ignore[0],
        "ignore_after": pair.ignore[1],
    }
