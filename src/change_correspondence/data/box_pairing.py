"""Joins the boxes that someone drew on the two photos of a pair into changes."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..geometry import box_iou, project_boxes
from ..io.images import load_image
from ..matching.alignment import align
from .rows import Row

SAME_CHANGE_IOU = 0.3


class DrawnBox(NamedTuple):
    box: list[float]
    kind: str | None
    link: Hashable = None  # shared with its partner in the other photo, if the labels say which that is


def as_changes(before: list[DrawnBox], after: list[DrawnBox], photos: Sequence[Path]) -> list[Row]:
    """Boxes that are not linked go together if they lie at one place once the photos are aligned."""
    partners: dict[int, int] = {}
    for row, drawn in enumerate(before):
        linked = [column for column, other in enumerate(after) if drawn.link is not None and other.link == drawn.link]
        if free := [column for column in linked if column not in partners.values()]:
            partners[row] = free[0]
    rows = [row for row in range(len(before)) if row not in partners]
    columns = [column for column in range(len(after)) if column not in partners.values()]
    if rows and columns:
        boxes = np.array([before[row].box for row in rows])
        homography = align(load_image(photos[0]), load_image(photos[1])).homography
        places = boxes if homography is None else project_boxes(boxes, homography)
        overlaps = box_iou(places[:, None], np.array([after[column].box for column in columns]))
        for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True):
            if overlaps[row, column] > SAME_CHANGE_IOU:
                partners[rows[row]] = columns[column]

    changes = [change_of(drawn, after[partners[row]] if row in partners else None) for row, drawn in enumerate(before)]
    taken = set(partners.values())
    return changes + [change_of(None, drawn) for column, drawn in enumerate(after) if column not in taken]


def change_of(before: DrawnBox | None, after: DrawnBox | None) -> Row:
    kinds = {drawn.kind for drawn in (before, after) if drawn and drawn.kind}
    kind = "replaced" if len(kinds) > 1 else next(iter(kinds), None)
    return {"kind": kind, "box_before": before and before.box, "box_after": after and after.box}
