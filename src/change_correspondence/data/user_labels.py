"""Users' own labels, from a CSV of boxes or a COCO file, as rows."""

import json
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..io.boxes import parse_box
from ..io.folders import name_key
from ..io.images import full_size
from ..io.tables import Cells, decimal_mark, find_file, parse_pixels, read_table
from ..result import BOX_KEYS, SIDES
from .box_pairing import DrawnBox, as_changes
from .listing import photos_by_name
from .rows import Row, naming, parse_change
from .schema import KINDS

UNCHANGED = ("unchanged", "no change")
SIZE_KEYS = ("x", "y", "width", "height")
BOX_COLUMNS = {prefix + key for prefix in ("", "before_", "after_") for key in BOX_KEYS + SIZE_KEYS}
IMAGE_FOLDERS = ("images", "after", "../images/default", "../images")  # from that of a COCO file
SIDE_WORD = re.compile(r"(?<![a-z])(before|after)(?![a-z])", re.IGNORECASE)


class UserLabels(NamedTuple):
    rows: list[Row]
    unlabelled: list[str]  # the pairs left out, as nothing says whether they changed


def read_csv_labels(path: Path, empty_is_unchanged: bool = False) -> UserLabels:
    """A line is a change. Lines with the same two photos make a pair."""
    pairs: dict[tuple[Path, ...], Row] = {}
    unchanged, seen = set(), set()
    table = list(read_table(path))
    mark = decimal_mark(x for _, cells in table for name, x in cells.items() if name in BOX_COLUMNS)
    for number, cells in table:
        with naming(f"{path}, line {number}"):
            if missing := [side for side in SIDES if not cells[side]]:
                raise ValueError(f"there is no {missing[0]} photo")
            photos = tuple(find_file(path.parent, cells[side]) for side in SIDES)
            row = pairs.setdefault(photos, new_row(photos, cells["after"], cells.get("scene", "")) | {"line": number})
            kind, boxes = cells.get("kind", "").lower(), csv_boxes(cells, mark)
            if kind in UNCHANGED:
                unchanged.add(photos)
            elif kind or boxes:
                parse_change(change := {"kind": None if kind in ("", "unknown", "changed") else kind} | boxes)
                if (key := (photos, repr(change))) not in seen:
                    seen.add(key)
                    row["changes"].append(change)
            if photos in unchanged and (boxes or row["changes"]):
                raise ValueError("this pair is marked unchanged, and also has a box")
    return labelled_only(pairs, unchanged, empty_is_unchanged)


def csv_boxes(cells: Cells, mark: str | None) -> dict[str, list[float]]:
    """Columns without a side, such as `xmin`, describe the photo that `box_in` names, or else the after photo."""
    if (side := cells.get("box_in", "").lower() or "after") not in (*SIDES, "both"):
        raise ValueError(f"box_in must be before, after or both, not {side}")
    layouts = [("", SIDES if side == "both" else (side,)), *((f"{name}_", (name,)) for name in SIDES)]
    boxes, has_columns = dict[str, list[float]](), False
    for prefix, sides in layouts:
        for keys in SIZE_KEYS, BOX_KEYS:
            absent = [prefix + key for key in keys if prefix + key not in cells]
            if len(absent) == 1:
                raise ValueError(f"there is no column {absent[0]}, though the rest of that box has columns")
            if absent:
                continue
            has_columns, values = True, [cells[prefix + key] for key in keys]
            if any(values):
                box = [parse_pixels(value, mark) for value in values]
                boxes |= {f"box_{name}": checked(box if keys is BOX_KEYS else from_size(box)) for name in sides}
    if not has_columns and cells.get("kind", "").lower() not in UNCHANGED:
        raise ValueError(f"boxes need the columns {', '.join(BOX_KEYS)}, or {', '.join(SIZE_KEYS)}")
    return boxes


def from_size(box: list[float]) -> list[float]:
    x, y, width, height = map(float, box)
    return [x, y, x + width, y + height]


def checked(box: list[float]) -> list[float]:
    return parse_box(box, least_side=1).tolist()


def read_coco_labels(path: Path, references: Path | None = None, empty_is_unchanged: bool = False) -> UserLabels:
    """Each image's partner has `before` and `after` exchanged in its path, or is found among `references`."""
    pairs: dict[tuple[Path, ...], Row] = {}
    unchanged, annotations = set(), defaultdict(list)
    drawn: dict[tuple, list[DrawnBox]] = defaultdict(list)
    named = photos_by_name(references) if references and references.is_dir() else {}
    with naming(str(path)):
        coco = json.loads(path.read_bytes())
        categories = {category["id"]: category["name"].strip().lower() for category in coco.get("categories", [])}
        for annotation in coco["annotations"]:
            annotations[annotation["image_id"]].append(annotation)
        if strays := annotations.keys() - {image["id"] for image in coco["images"]}:
            raise ValueError(f"an annotation names the image {strays.pop()!r}, which is not listed")
    for image in coco["images"]:
        with naming(f"{path}, image {image.get('file_name', image['id'])}"):
            side, photos = coco_pair(path.parent, image["file_name"], references, named)
            check_size(image, photos[SIDES.index(side)])
            row = pairs.setdefault(photos, new_row(photos, image["file_name"], image.get("scene", "")))
            for annotation in annotations[image["id"]]:
                if (category := categories.get(annotation.get("category_id"))) in UNCHANGED:
                    unchanged.add(photos)
                elif annotation.get("iscrowd"):
                    row.setdefault(f"ignore_{side}", []).append(from_size(annotation["bbox"]))
                else:
                    kind = category if category in KINDS else None
                    link = (annotation.get("attributes") or {}).get("change") or None
                    drawn[photos, side].append(DrawnBox(checked(from_size(annotation["bbox"])), kind, link))
    for photos, row in pairs.items():
        with naming(f"{path}, image {row['id']}"):
            row["changes"] = as_changes(drawn[photos, "before"], drawn[photos, "after"], photos)
            if row["changes"] and photos in unchanged:
                raise ValueError("this pair is marked unchanged, and also has a box")
    return labelled_only(pairs, unchanged, empty_is_unchanged)


def coco_pair(folder: Path, name: str, references: Path | None, named: dict[str, Path]) -> tuple[str, tuple[Path, ...]]:
    """Which side an image is, and its pair."""
    folder = next((folder / x for x in IMAGE_FOLDERS if (folder / x / name).is_file()), folder)
    own = find_file(folder, name)
    if references:
        partner = named_like(name, named) if named else find_file(references.parent, references.name)
        if partner is None:
            raise ValueError(f"{references} has no photo of that name")
        return "after", (partner, own)
    stem = folder.name + "/" + name if folder.name == "after" else name
    if not (words := SIDE_WORD.findall(stem)):
        raise ValueError('its path says neither "before" nor "after": give the earlier photos with --before')
    partner = find_file(folder if stem == name else folder.parent, SIDE_WORD.sub(other_word, stem))
    return (side := words[-1].lower()), (own, partner) if side == "before" else (partner, own)


def named_like(name: str, named: dict[str, Path]) -> Path | None:
    """The photo whose path is the longest ending of `name`, so that kitchen/1.jpg prefers kitchen/1.jpg to 1.jpg."""
    parts = PureWindowsPath(name).parts
    endings = (name_key(Path(*parts[start:])) for start in range(len(parts)))
    return next((named[ending] for ending in endings if ending in named), None)


def check_size(image: Row, photo: Path) -> None:
    """Boxes that were drawn on a resized or turned copy would land in the wrong place."""
    stated = image.get("width"), image.get("height")
    if all(stated) and (real := full_size(photo)) != stated:
        raise ValueError("it was labelled at {}x{}, but the photo is {}x{}".format(*stated, *real))


def other_word(match: re.Match) -> str:
    word = SIDES[1 - SIDES.index(match[0].lower())]
    return word.upper() if match[0].isupper() else word.title() if match[0].istitle() else word


def new_row(photos: tuple[Path, ...], name: str, scene: str) -> Row:
    name = photos[1].name if Path(name).is_absolute() else name  # the id may be published
    return dict(zip(SIDES, photos, strict=True)) | {"id": name, "scene": str(scene), "changes": []}


def labelled_only(pairs: dict[tuple[Path, ...], Row], unchanged: set, empty_is_unchanged: bool) -> UserLabels:
    labels = UserLabels([], [])
    for photos, row in pairs.items():
        if row["changes"] or photos in unchanged or empty_is_unchanged:
            blank = dict.fromkeys(("kind", "box_before", "box_after"))
            labels.rows.append(row | {"changes": [blank | change for change in row["changes"]]})
        else:
            labels.unlabelled.append(row["id"])
    return labels
