"""A job's results as the first draft of labels: to train on, or to correct in a labelling tool."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

from PIL import Image

from ..data.label_studio import LABELING_CONFIG, as_task
from ..data.listing import ListedPair
from ..data.rows import Row
from ..data.user_labels import UserLabels, new_row
from ..geometry import Size
from ..io.downloads import is_url
from ..io.files import check_new, new_folder, read_recipe
from ..io.images import load_image
from ..result import SIDES, VERDICTS
from .journal import RESULTS_FILE, read_entries, stamp

COCO_FILE, COCO_IMAGES = "annotations/instances_default.json", "images/default"
COCO_CATEGORIES = ("added", "removed", "replaced", "changed", "unchanged")


def drafted_rows(job: Path) -> Iterator[Row]:
    """The pairs that were compared. Those of URLs are left out, as a URL may give another photo by now."""
    run_from = Path(read_recipe(job).get("run_from") or "")
    for entry in read_entries(job / RESULTS_FILE):
        names = entry["before"], entry["after"]
        if entry["verdict"] not in VERDICTS or entry["verdict"] == "not_comparable" or any(map(is_url, names)):
            continue
        photos = tuple(run_from / name for name in names)
        if stamp(ListedPair(str(photos[0]), str(photos[1]))) != entry["stamp"]:
            raise ValueError(f"{photos[1]} or its partner was moved or replaced after {job} ran; run that job again")
        changes = [
            {"kind": change["kind"]} | {f"box_{side}": list(change[f"box_{side}"].values()) for side in SIDES}
            for change in entry["changes"]
        ]
        ignored = [list(box.values()) for box in entry["ignored"]["boxes"]] if "ignored" in entry else []
        yield new_row(photos, names[1], "") | {"changes": changes, "ignore_before": ignored}


def read_job_labels(job: Path, confirmed: Collection[str] = (), all_confirmed: bool = False) -> UserLabels:
    """A pair that was called unchanged is a label only if its after photo's name is `confirmed`."""
    labels, known = UserLabels([], []), set()
    for row in drafted_rows(job):
        endings = {"/".join(row["after"].parts[start:]) for start in range(len(row["after"].parts))} | {
            str(row["after"])
        }
        known |= endings
        if row["changes"] or all_confirmed or not endings.isdisjoint(confirmed):
            labels.rows.append(row)
        else:
            labels.unlabelled.append(row["id"])
    if unknown := [name for name in confirmed if name not in known]:
        raise ValueError(f"{job} compared no photo named {unknown[0]}")
    return labels


def export_draft(job: Path, output: Path, tool: Literal["coco", "label-studio"]) -> int:
    """Writes a new folder, and returns its number of pairs. Photos are saved upright, as tools differ on rotation."""
    check_new(output)
    with new_folder(output) as folder:
        pairs = []
        for number, row in enumerate(drafted_rows(job), 1):
            names = [f"{side}/{number:05}.jpg" for side in SIDES]
            sizes = [
                save_upright(row[side], folder / COCO_IMAGES / name) for side, name in zip(SIDES, names, strict=True)
            ]
            pairs.append((names, sizes, row["changes"]))
        if not pairs:
            raise ValueError(f"{job} has no pair that could be compared")
        if tool == "coco":
            (folder / COCO_FILE).parent.mkdir()
            (folder / COCO_FILE).write_text(json.dumps(as_coco(pairs), indent=1))
        else:
            tasks = [as_task([f"{COCO_IMAGES}/{x}" for x in names], sizes, changes) for names, sizes, changes in pairs]
            (folder / "tasks.json").write_text(json.dumps(tasks, indent=1))
            (folder / "labeling_config.xml").write_text(LABELING_CONFIG)
    return len(pairs)


def save_upright(photo: Path, target: Path) -> Size:
    target.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(load_image(photo))
    image.save(target, quality=95, subsampling=0)
    return image.size


def as_coco(pairs: list[tuple[list[str], list[Size], list[Row]]]) -> Row:
    """The attribute `change` is the same on a change's two boxes."""
    images: list[Row] = []
    annotations: list[Row] = []
    for names, sizes, changes in pairs:
        for side, name, (width, height) in zip(SIDES, names, sizes, strict=True):
            images.append({"id": len(images) + 1, "file_name": name, "width": width, "height": height})
            for number, change in enumerate(changes, 1):
                left, top, right, bottom = change[f"box_{side}"]
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": len(images),
                        "category_id": 1 + COCO_CATEGORIES.index(change["kind"] or "changed"),
                        "bbox": [left, top, right - left, bottom - top],
                        "area": (right - left) * (bottom - top),
                        "iscrowd": 0,
                        "segmentation": [],
                        "attributes": {"change": number},
                    }
                )
    categories = [{"id": index, "name": name, "supercategory": ""} for index, name in enumerate(COCO_CATEGORIES, 1)]
    return {"info": {}, "licenses": [], "categories": categories, "images": images, "annotations": annotations}
