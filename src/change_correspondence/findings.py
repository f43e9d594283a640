"""A result as people read it, in which the two halves of a move are one thing."""

from typing import NamedTuple

import numpy as np

from .result import Result, reported_boxes


class Finding(NamedTuple):
    number: int  # from 1
    kind: str  # a change's kind, "moved", or "changed" if the kind is unknown
    label: str | None
    score: float
    boxes: np.ndarray  # (2, 4); for a move, the object's own box in each photo
    rows: tuple[int, ...]  # in `result["changes"]`
    origin: np.ndarray | None = None  # for a move, the box in `after` where the object was

    @property
    def words(self) -> str:
        return f"{self.label} {self.kind}" if self.label else self.kind


def findings(result: Result) -> list[Finding]:
    """In the order of `result["changes"]`."""
    changes, boxes = result["changes"], reported_boxes(result)
    targets = {}
    for move in result.get("moves", ()):  # results of the first release have no moves
        source = next(
            row for row, x in enumerate(changes) if x["box_before"] == move["box_before"] and x["kind"] != "added"
        )
        targets[source] = next(
            row for row, x in enumerate(changes) if x["box_after"] == move["box_after"] and x["kind"] != "removed"
        )

    found: list[Finding] = []
    for row, change in enumerate(changes):
        kind, label, score = change["kind"] or "changed", change.get("label"), change["score"]
        has_left, has_arrived = row in targets, row in targets.values()
        if has_left:
            own_boxes = np.stack([boxes[row, 0], boxes[targets[row], 1]])
            own_label = changes[targets[row]].get("label")
            found.append(
                Finding(len(found) + 1, "moved", own_label, score, own_boxes, (row, targets[row]), boxes[row, 1])
            )
        if kind == "replaced" and has_left != has_arrived:  # a move explains only half of it
            kind, label = ("added", label) if has_left else ("removed", None)
        elif has_left or has_arrived:
            continue
        found.append(Finding(len(found) + 1, kind, label, score, boxes[row], (row,)))
    return found
