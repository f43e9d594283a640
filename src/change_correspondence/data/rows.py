"""A labelled pair as a row of a dataset, whichever file holds it.

A row's file is its bytes, its path, or what `datasets` gives for an image.
"""

import io
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import fsspec
import numpy as np
from PIL import Image

from ..geometry import box_area, clip_boxes, size_of
from ..io.boxes import parse_box
from ..io.images import load_image
from ..io.masks import load_mask
from ..result import SIDES
from .schema import KINDS, LabelledChange, LabelledPair

MASK_FIELDS = tuple(f"mask_{side}" for side in SIDES)
OBJECT_FIELDS = tuple(f"objects_{side}" for side in SIDES)
IMAGE_FIELDS = (*SIDES, *MASK_FIELDS, *OBJECT_FIELDS)
FILE_FIELDS = (*IMAGE_FIELDS, "flow")
COMPACT_FLOW_STRIDE = 4
Row = dict[str, Any]


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Say where a bad row is."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{place}: the field {error} is missing") from error
    except (ValueError, TypeError, AttributeError, OSError, EOFError) as error:
        raise ValueError(f"{place}: {error}") from error


def decode_row(row: Row) -> LabelledPair:
    labels = parse_labels(row)
    if missing := [side for side in SIDES if row[side] is None]:
        raise ValueError(f"there is no {missing[0]} photo")
    photos = [load_image(file_of(row[side])) for side in SIDES]
    pair = LabelledPair(photos[0], photos[1], **labels)
    for side, (name, photo) in enumerate(zip(SIDES, photos, strict=True)):
        for box in pair.boxes[:, side]:
            if box_area(clip_boxes(box, size_of(photo))) < 0.5 * box_area(box):
                raise ValueError("{} lies outside the {}x{} {} photo".format(box.tolist(), *size_of(photo), name))
    masks = [decode_mask(row, name, photos[index % 2]) for index, name in enumerate(MASK_FIELDS + OBJECT_FIELDS)]
    pair.masks = masks[0], masks[1]
    pair.object_masks = None if masks[2] is None or masks[3] is None else (masks[2], masks[3])
    pair.flow = None if row.get("flow") is None else decode_flow(file_bytes(row["flow"]), pair.after)
    return pair


def file_of(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    if value.get("bytes"):
        return value["bytes"]
    with fsspec.open(value["path"]) as file:
        return file.read()


def file_bytes(value: Any) -> bytes:
    file = file_of(value)
    return file.read_bytes() if isinstance(file, Path) else file


def decode_mask(row: Row, name: str, photo: np.ndarray) -> np.ndarray | None:
    mask = None if row.get(name) is None else load_mask(file_of(row[name]))
    if mask is not None and size_of(mask) != size_of(photo):
        raise ValueError("{} is {}x{}, but its photo is {}x{}".format(name, *size_of(mask), *size_of(photo)))
    return mask


def decode_flow(file: bytes, after: np.ndarray) -> np.ndarray:
    flow = np.load(io.BytesIO(file), allow_pickle=False).astype(np.float32)
    shapes = [(len(after) // stride, after.shape[1] // stride, 2) for stride in (1, COMPACT_FLOW_STRIDE)]
    if flow.shape not in shapes:
        raise ValueError(f"the flow has shape {flow.shape}, but its photo needs {shapes[0]}")
    return flow if flow.shape == shapes[0] else cv2.resize(flow, size_of(after))


def parse_labels(row: Row) -> dict[str, Any]:
    if not isinstance(row["changes"], list):
        raise ValueError('the row is unlabelled: "changes" must be a list, and an empty one means that nothing changed')
    homography = parse_array(row.get("homography"), (3, 3))
    if homography is not None and not (np.isfinite(homography).all() and np.linalg.det(homography)):
        raise ValueError("the homography cannot be inverted")
    return {
        "changes": [parse_change(change) for change in row["changes"]],
        "homography": homography,
        "ignore": tuple(
            np.reshape([parse_box(box) for box in row.get(f"ignore_{side}") or []], (-1, 4)) for side in SIDES
        ),
        **{name: text_field(row, name) for name in ("id", "scene", "source")},
    }


def text_field(row: Row, name: str) -> str:
    """The same for every way of typing it, so that one scene is never taken for two."""
    return "" if row.get(name) is None else " ".join(unicodedata.normalize("NFC", str(row[name])).split())


def parse_change(fields: Row) -> LabelledChange:
    before, after = (None if (box := fields.get(f"box_{side}")) is None else parse_box(box) for side in SIDES)
    if before is None and after is None:
        raise ValueError("a change needs box_before, box_after or both")
    kind = text_field(fields, "kind").lower() or None
    if kind not in KINDS:
        raise ValueError(f"kind must be added, removed, replaced or null, not {fields['kind']}")
    return LabelledChange(kind, before, after, parse_array(fields.get("outline"), (-1, 2)))


def parse_array(values: Any, shape: tuple[int, int]) -> np.ndarray | None:
    return None if values is None else np.array(values, float).reshape(shape)


def encode_pair(pair: LabelledPair, compact: bool = False, encoded: Row | None = None) -> Row:
    """Files as bytes with no metadata, apart from those `encoded` already.

    They are exact, unless `compact` makes the photos JPEG and the flow coarse.
    """
    row = encode_labels(pair) | (encoded or {})
    images = (pair.before, pair.after, *pair.masks, *(pair.object_masks or (None, None)))
    for name, pixels in zip(IMAGE_FIELDS, images, strict=True):
        if pixels is not None and name not in row:
            row[name] = encode_image(pixels, compact and name in SIDES)
    if (flow := pair.flow) is not None and "flow" not in row:
        flow, coarse = flow.astype(np.float32), tuple(side // COMPACT_FLOW_STRIDE for side in size_of(flow))
        np.save(file := io.BytesIO(), cv2.resize(flow, coarse).astype(np.float16) if compact else flow)
        row["flow"] = file.getvalue()
    return row


def encode_image(pixels: np.ndarray, as_jpeg: bool = False) -> bytes:
    settings: Row = {"format": "JPEG", "quality": 95} if as_jpeg else {"format": "PNG", "compress_level": 1}
    Image.fromarray(pixels).save(file := io.BytesIO(), **settings)
    return file.getvalue()


def encode_labels(pair: LabelledPair) -> Row:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray) else value

    return {
        "id": pair.id,
        "scene": pair.scene,
        "source": pair.source,
        "changes": [{name: plain(value) for name, value in vars(change).items()} for change in pair.changes],
        "homography": plain(pair.homography),
        "ignore_before": plain(pair.ignore[0]),
        "ignore_after": plain(pair.ignore[1]),
    }
