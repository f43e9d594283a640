"""Turns one reference against a series of photos into a timeline, which tells of each thing only once."""

from itertools import compress
from typing import Any

import numpy as np

from ..geometry import box_iou
from ..result import OPPOSITE_KINDS, carried, reported_boxes
from .journal import Entry

SAME_THING_IOU = 0.3


def as_timeline(entries: list[Entry]) -> list[Entry]:
    """Each entry as what is new since the last photo that could be compared. They are in time order."""
    timeline: list[Entry] = []
    previous = None
    for entry in entries:
        is_compared = entry["verdict"] in ("changed", "unchanged")
        timeline.append(since(previous, entry) if is_compared and previous else entry)
        previous = entry if is_compared else previous
    return timeline


def since(previous: Entry, entry: Entry) -> Entry:
    """Both were compared with one reference. A difference from it that has ended is the opposite change."""
    to_previous, to_current = (homography_of(each) for each in (previous, entry))
    changes = []
    for change in only_in(entry, previous):
        changes.append(change | {"box_before": carried(change["box_before"], to_previous)})
    for change in only_in(previous, entry):
        boxes = {"box_before": change["box_after"], "box_after": carried(change["box_before"], to_current)}
        changes.append(change | boxes | {"kind": OPPOSITE_KINDS.get(change["kind"])})
    return entry | {
        "before": previous["after"],
        "verdict": "changed" if changes else "unchanged",
        "changes": changes,
        "moves": [],
        "alignment": entry["alignment"] | {"matrix": (to_current @ np.linalg.inv(to_previous)).tolist()},
    }


def only_in(entry: Any, other: Any) -> list[dict[str, Any]]:
    """The changes that `other` has no change of the same kind for, at that place of the reference."""
    overlaps = box_iou(reported_boxes(entry)[:, None, 0], reported_boxes(other)[:, 0])
    return [
        change
        for change, row in zip(entry["changes"], overlaps, strict=True)
        if not any(x["kind"] == change["kind"] for x in compress(other["changes"], row > SAME_THING_IOU))
    ]


def homography_of(entry: Entry) -> np.ndarray:
    return np.array(entry["alignment"]["matrix"] or np.eye(3))
