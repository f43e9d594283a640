"""Turns each view's candidates into changes with a box in both views. Boxes are in the working frames."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..geometry import box_area, box_iou, shared_area

DUPLICATE_IOU = 0.45
PART_SHARE = 0.8
SAME_PLACE_IOU = 0.4
NEARBY_IOU = 0.1
MIN_COSINE = 0.3
APPEARANCE_WEIGHT = 0.5
PARTNER_SCORE_RATIO = 0.6


class Candidate(NamedTuple):
    """A box in view `side`, with its `place` in the other view, which may not reach that far."""

    side: int
    row: int  # in the model's output
    score: float
    box: np.ndarray
    place: np.ndarray
    is_shared: bool
    embedding: np.ndarray | None


class Match(NamedTuple):
    """`sources` is the candidate that gives each view its box. One without a partner gives both."""

    score: float
    sources: tuple[Candidate, Candidate]

    @property
    def kind(self) -> str:
        """For a model whose candidates are the objects that only their own view has."""
        before, after = self.sources
        return "replaced" if before.side != after.side else ("removed", "added")[before.side]


# Takes each view's candidates (best first), the threshold, and whether a homography fits. Gives changes, best first.
Pairing = Callable[[list[Candidate], list[Candidate], float, bool], list[Match]]


def joint_pairing(before: list[Candidate], after: list[Candidate], threshold: float, is_aligned: bool) -> list[Match]:
    """One assignment over place and appearance, which refuses poor matches. A box without a partner is projected.

    The threshold plays no part, so that a weak box can still partner a strong one.
    """
    before, after = (distinct([candidate for candidate in side if candidate.is_shared]) for side in (before, after))
    partners = {}
    if before and after:
        worth = affinities(before, after, is_aligned) * np.outer([c.score for c in before], [c.score for c in after])
        partners = best_assignment(worth)

    changes = [merge(before[i], after[j]) for i, j in partners.items()]
    changes += [alone(candidate) for i, candidate in enumerate(before) if i not in partners]
    changes += [alone(candidate) for j, candidate in enumerate(after) if j not in partners.values()]
    return best_first(changes)


def best_assignment(worth: np.ndarray) -> dict[int, int]:
    """A column for each row, so that they are worth most together. Rows that gain nothing are left out."""
    rows = np.flatnonzero(worth.any(1))
    columns = worth[rows].argmax(1)
    if len(set(columns)) < len(columns):  # some rows want the same column
        from scipy.optimize import linear_sum_assignment  # slow to import

        rows, columns = linear_sum_assignment(worth, maximize=True)
    return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if worth[row, column]}


def affinities(before: list[Candidate], after: list[Candidate], is_aligned: bool) -> np.ndarray:
    """How well each box goes with each of the other view's; 0 refuses the match."""
    overlap = place_overlaps(before, after)
    if before[0].embedding is None:
        return overlap * (overlap > SAME_PLACE_IOU)
    # An object need not look like the place it left, so appearance cannot veto a box in the right place.
    likeness = cosines(before, after).clip(0)
    is_possible = (overlap > NEARBY_IOU) | ((likeness > MIN_COSINE) & (not is_aligned))
    return (overlap + APPEARANCE_WEIGHT * likeness) * is_possible


def distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Those that are neither a copy nor a part of a better one."""
    boxes = np.reshape([candidate.box for candidate in candidates], (-1, 4))
    is_part = shared_area(boxes[:, None], boxes) > PART_SHARE * box_area(boxes)[:, None]
    repeats = is_part | (box_iou(boxes[:, None], boxes) > DUPLICATE_IOU)
    kept: list[int] = []
    for index in range(len(boxes)):
        if not repeats[index, kept].any():
            kept.append(index)
    return [candidates[index] for index in kept]


def place_overlaps(before: list[Candidate], after: list[Candidate]) -> np.ndarray:
    """The IoU of each box with each of the other view's, as the mean over the two frames."""
    own, other = (np.reshape([(c.box, c.place) for c in side], (-1, 2, 4)) for side in (before, after))
    return box_iou(own[:, None], other[:, ::-1]).mean(-1)


def cosines(before: list[Candidate], after: list[Candidate]) -> np.ndarray:
    own, other = (np.array([candidate.embedding for candidate in side]) for side in (before, after))
    return own @ other.T / np.outer(np.linalg.norm(own, axis=1), np.linalg.norm(other, axis=1)).clip(1e-9)


def alone(candidate: Candidate) -> Match:
    return Match(candidate.score, (candidate, candidate))


def merge(before: Candidate, after: Candidate) -> Match:
    weaker, stronger = sorted((before, after), key=lambda candidate: candidate.score)
    is_echo = weaker.score < PARTNER_SCORE_RATIO * stronger.score and box_iou(weaker.box, stronger.place) > 0
    return alone(stronger) if is_echo else Match(stronger.score, (before, after))


def best_first(changes: list[Match]) -> list[Match]:
    return sorted(changes, key=lambda change: -change.score)
