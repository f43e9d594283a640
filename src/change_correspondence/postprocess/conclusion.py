"""From a model's candidates and the pixels' evidence to a result in the photos' own pixels."""

import math

import cv2
import numpy as np
from PIL import Image

from ..models.configuration import DetectorConfig
from ..naming import Labeler, load_labeler, object_crop
from ..preprocess.loading import LoadedPair
from ..preprocess.merging import CONFIDENT_SCORE, PLAUSIBLE_SCORE, repeated_by, without_repeats
from ..result import BOX_KEYS, SIDES, Change, ReportedChange, ReportedIgnore, ReportedMove, Result
from .ignoring import is_mostly_inside
from .masks import change_mask
from .moves import Move, find_moves
from .odds import with_crowd_odds, with_unaligned_odds
from .options import PostprocessOptions
from .pairing import Pairing
from .paper_pairing import PaperPairing
from .prediction import ModelChange, Prediction
from .verdict import Evidence, decide

ALWAYS_KEPT = 3
LOWEST_SCORE = 0.1  # weaker candidates are many, and only the best of them matters, as `top_score`


def conclude(prediction: Prediction, config: DetectorConfig, options: PostprocessOptions) -> Result:
    pair, geometry = prediction.pair, prediction.geometry
    threshold = config.threshold if options.threshold is None else options.threshold
    ignored = options.ignore.mask(geometry.photo_sizes[0]) if options.ignore else None

    def wanted(changes: list[Change]) -> list[Change]:
        return [change for change in changes if is_wanted(change, pair.min_size, ignored)]

    ranked = wanted(model_changes(prediction, options.pairing, threshold))
    if not isinstance(options.pairing, PaperPairing):
        from_pixels = wanted(pair.evidence.changes)
        if config.pixels_are_fallback and prediction.at_site:
            from_pixels = as_fallback(from_pixels, ranked, threshold)
        if geometry.homography is None:
            ranked = with_unaligned_odds(ranked)
        ranked = without_repeats(with_crowd_odds(ranked), from_pixels)
        if ranked and pair.rain:
            ranked = [change for change in ranked if not pair.rain.explains(change.boxes[0])]
    changes = [change for change in ranked if change.score >= threshold]
    top_score = ranked[0].score if ranked else 0.0

    counted = prediction.counted_cells(ignored)
    not_ignored = counted.sum((1, 2)) / prediction.counted_cells(None).sum((1, 2)).clip(1e-6)
    is_all_ignored = ignored is not None and not counted[0].any()
    recognised = prediction.recognised(counted)
    overlap = np.multiply(geometry.overlaps(), 1 if recognised is None else recognised)
    evidence = Evidence(
        is_excluded=not changes and (is_all_ignored or pair.min_size > max(geometry.photo_sizes[0])),
        has_changes=bool(changes),
        doubt=top_score / threshold if threshold else 0,
        flaws=pair.evidence.flaws,
        is_mirrored=pair.evidence.is_mirrored,
        is_aligned=geometry.homography is not None,
        recognised=None if recognised is None else recognised.max(),
        masked=prediction.masked(counted),
        overlap=overlap.max(),
    )
    decision = decide(evidence, options.min_overlap)
    if decision.verdict != "changed":
        changes = []

    tells_kind = config.tells_kind and config.learned_kinds
    smallest = max(geometry.pixels_of_before(config.smallest_change), pair.min_size)
    # A ranking at a very low threshold has dozens of weak changes, which would be slow to compare with each other.
    movable = [change for change in changes if change.score >= min(PLAUSIBLE_SCORE, config.threshold)]
    result: Result = {
        "verdict": decision.verdict,
        "changes": [reported(change, tells_kind) for change in changes],
        "moves": [reported_move(move) for move in find_moves(movable, pair.photos)] if tells_kind else [],
        "cause": decision.cause,
        "reason": decision.reason,
        "top_score": round(top_score, 4),
        "min_size": math.ceil(smallest - 1e-6),
        "alignment": {
            "matrix": None if geometry.homography is None else geometry.homography.tolist(),
            "overlap_before": round(float(overlap[0] * not_ignored[0]), 3),
            "overlap_after": round(float(overlap[1] * not_ignored[1]), 3),
        },
    }
    if options.candidate_labels and changes:
        for entry, label in zip(result["changes"], labels_of(changes, pair.photos, options, tells_kind), strict=True):
            entry["label"] = label
    if ignored is not None and ignored.any():
        result["ignored"] = reported_ignore(ignored)
    if options.return_masks:
        masks = (change_mask(prediction, changes, side, config.tells_kind) for side in (0, 1))
        result["masks"] = {name: Image.fromarray(mask * np.uint8(255)) for name, mask in zip(SIDES, masks, strict=True)}
    return result


def model_changes(prediction: Prediction, pairing: Pairing, threshold: float) -> list[Change]:
    lowest = min(threshold, LOWEST_SCORE, float(prediction.scores.max()))
    before, after = (prediction.candidates(side, lowest) for side in (0, 1))
    matches = pairing(before, after, threshold, prediction.geometry.homography is not None)
    useful = min(threshold, PLAUSIBLE_SCORE)
    matches = [match for rank, match in enumerate(matches) if match.score >= useful or rank < ALWAYS_KEPT]
    return [ModelChange(match.score, match.kind, prediction.photo_boxes(match), match) for match in matches]


def as_fallback(from_pixels: list[Change], from_model: list[Change], threshold: float) -> list[Change]:
    """None if the model has something to report; otherwise, those about which it has no firm opinion."""
    confident = [change for change in from_model if change.score >= CONFIDENT_SCORE]
    if any(change.score >= threshold for change in confident):
        return []
    return [change for change in from_pixels if not repeated_by(change, confident).any()]


def labels_of(
    changes: list[Change], photos: LoadedPair, options: PostprocessOptions, tells_kind: bool
) -> list[str | None]:
    """Each is judged in the photo that holds the object; if that is unknown, in `after` first."""
    labeler = options.labeler if isinstance(options.labeler, Labeler) else load_labeler(str(options.labeler))
    labels: list[str | None] = [None] * len(changes)
    for side, absent in (1, "removed"), (0, "added"):
        rows = [
            row for row, change in enumerate(changes) if not (labels[row] or (tells_kind and change.kind == absent))
        ]
        crops = [object_crop(photos, changes[row].boxes, side) for row in rows]
        for row, label in zip(rows, labeler(crops, tuple(options.candidate_labels or ())) if rows else (), strict=True):
            labels[row] = label
    return labels


def whole_pixels(change: Change) -> np.ndarray:
    return np.floor(change.boxes + 0.5).astype(int)


def is_wanted(change: Change, min_size: float, ignored: np.ndarray | None) -> bool:
    left, top, right, bottom = whole_pixels(change)[0]
    if max(right - left, bottom - top) < min_size:
        return False
    return ignored is None or not is_mostly_inside(change.boxes[0], ignored)


def reported_ignore(mask: np.ndarray) -> ReportedIgnore:
    outlines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    rectangles = (cv2.boundingRect(outline) for outline in outlines)
    boxes = [dict(zip(BOX_KEYS, (x, y, x + width, y + height), strict=True)) for x, y, width, height in rectangles]
    return {"share": round(np.count_nonzero(mask) / mask.size, 3), "boxes": boxes}


def reported_move(move: Move) -> ReportedMove:
    before, after = reported(move.source, True)["box_before"], reported(move.target, True)["box_after"]
    return {"score": round(move.score, 4), "box_before": before, "box_after": after}


def reported(change: Change, tells_kind: bool) -> ReportedChange:
    before, after = (dict(zip(BOX_KEYS, box, strict=True)) for box in whole_pixels(change).tolist())
    kind = change.kind if tells_kind else None
    return {"score": round(change.score, 4), "kind": kind, "box_before": before, "box_after": after}
