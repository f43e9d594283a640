"""Pairs as Label Studio tasks, and the corrected tasks as labels. A relation joins a change's two boxes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..geometry import Size, bounds, box_corners, project_points, rotation, translation
from ..io.images import full_size
from ..io.tables import find_file
from ..result import SIDES
from .box_pairing import DrawnBox, as_changes
from .rows import Row, naming
from .schema import KINDS
from .user_labels import UserLabels, new_row

LABELS = "".join(f'<Label value="{kind or "changed"}"/>' for kind in KINDS)
SIDE_VIEW = """  <View style="width: 50%">
    <RectangleLabels name="{side}_boxes" toName="{side}">{labels}</RectangleLabels>
    <Image name="{side}" value="${side}" zoom="true"/>
  </View>
"""
LABELING_CONFIG = f"""<View style="display: flex; gap: 1em">
{"".join(SIDE_VIEW.format(side=side, labels=LABELS) for side in SIDES)}</View>
"""


def as_task(names: Sequence[str], sizes: Sequence[Size], changes: list[Row]) -> Row:
    """`names` are the photos' paths from the folder that Label Studio serves."""
    results: list[Row] = []
    for number, change in enumerate(changes):
        for side, (width, height) in zip(SIDES, sizes, strict=True):
            left, top, right, bottom = (100 * np.divide(change[f"box_{side}"], [width, height] * 2)).tolist()
            value = {"x": left, "y": top, "width": right - left, "height": bottom - top, "rotation": 0}
            results.append(
                {
                    "id": f"{side}{number}",
                    "type": "rectanglelabels",
                    "from_name": f"{side}_boxes",
                    "to_name": side,
                    "original_width": width,
                    "original_height": height,
                    "value": value | {"rectanglelabels": [change["kind"] or "changed"]},
                }
            )
        results.append({"type": "relation", "from_id": f"before{number}", "to_id": f"after{number}", "direction": "bi"})
    data = {side: f"/data/local-files/?d={name}" for side, name in zip(SIDES, names, strict=True)}
    files = {f"{side}_file": name for side, name in zip(SIDES, names, strict=True)}
    return {"data": data | files, "predictions": [{"model_version": "change-correspondence", "result": results}]}


def read_label_studio(path: Path) -> UserLabels:
    """Only a task that someone submitted has labels. One submitted with no box is unchanged."""
    labels = UserLabels([], [])
    with naming(str(path)):
        tasks = json.loads(path.read_bytes())
    for number, task in enumerate(tasks, 1):
        with naming(f"{path}, task {number}"):
            names = [task["data"][f"{side}_file"] for side in SIDES]
            photos = tuple(find_file(path.parent, name) for name in names)
            submitted = [each for each in task.get("annotations", ()) if not each.get("was_cancelled")]
            if submitted:
                latest = max(reversed(submitted), key=lambda each: each.get("updated_at", ""))
                labels.rows.append(new_row(photos, names[1], "") | {"changes": changes_of(latest["result"], photos)})
            else:
                labels.unlabelled.append(names[1])
    return labels


def changes_of(results: list[Row], photos: Sequence[Path]) -> list[Row]:
    relations = [(each["from_id"], each["to_id"]) for each in results if each["type"] == "relation"]
    links = {end: relation for relation in relations for end in relation}
    before, after = (
        [
            DrawnBox(box_of(each["value"], size), kind_of(each["value"]), links.get(each.get("id")))
            for each in results
            if each["type"] == "rectanglelabels" and each["to_name"] == side
        ]
        for side, size in zip(SIDES, map(full_size, photos), strict=True)
    )
    return as_changes(before, after, photos)


def box_of(value: dict[str, Any], size: Size) -> list[float]:
    """Its numbers are percentages, and it may be turned about its top left corner."""
    corner, extent = (np.multiply([value[x], value[y]], size) / 100 for x, y in (("x", "y"), ("width", "height")))
    placing = translation(*corner) @ rotation(value.get("rotation") or 0)
    return bounds(project_points(box_corners(np.array([0, 0, *extent])), placing)).round(2).tolist()


def kind_of(value: dict[str, Any]) -> str | None:
    return next((label for label in value.get("rectanglelabels", ()) if label in KINDS), None)
