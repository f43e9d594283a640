"""From a model's candidates to a verdict and changes in the photos' own pixels."""

import math

import numpy as np
from PIL import Image

from ..matching.fitting import overlaps
from ..models.configuration import DetectorConfig
from ..result import BOX_KEYS, SIDES, ReportedChange, Result
from .masks import change_mask
from .pairing import Pairing
from .prediction import Prediction

LOWEST_SCORE = 0.1  # weaker candidates are many, and only the best of them matters, as `top_score`
# The share of the common view that must be recognised before "unchanged" is promised, with a homography and without.
MIN_RECOGNISED, MIN_RECOGNISED_UNALIGNED = 0.7, 0.5


def conclude(
    prediction: Prediction,
    config: DetectorConfig,
    pairing: Pairing,
    threshold: float,
    min_overlap: float,
    ignored: np.ndarray | None,
    return_masks: bool,
) -> Result:
    """`ignored` is a mask on `before`."""
    matrix, min_size = prediction.matrix, float(prediction.min_size)
    lowest = min(threshold, LOWEST_SCORE, float(prediction.scores.max()))
    before, after = (prediction.candidates(side, lowest) for side in (0, 1))
    kept, changes, top_score = [], [], 0.0
    for change in pairing(before, after, threshold, matrix is not None):
        if change.score < threshold and top_score:
            break
        boxes = np.floor(prediction.photo_boxes(change) + 0.5).astype(int)
        if is_wanted(boxes[0], min_size, ignored):
            top_score = max(top_score, change.score)
            if change.score >= threshold:
                kept.append(change)
                changes.append(report(change.score, change.kind if config.tells_kind else None, boxes))

    shared = (1, 1) if matrix is None else overlaps(matrix, prediction.photo_size(0), prediction.photo_size(1))
    recognised = prediction.recognised()
    overlap = recognised * shared
    reason = obstacle(prediction, recognised, overlap, min_overlap, bool(changes))
    result: Result = {
        "verdict": "not_comparable" if reason else "changed" if changes else "unchanged",
        "changes": [] if reason else changes,
        "reason": reason,
        "top_score": round(top_score, 4),
        "min_size": math.ceil(max(prediction.pixels_of_before(config.smallest_change), min_size) - 1e-6),
        "alignment": {
            "matrix": None if matrix is None else matrix.tolist(),
            "overlap_before": round(float(overlap[0]), 3),
            "overlap_after": round(float(overlap[1]), 3),
        },
    }
    if return_masks:
        masks = (change_mask(prediction, [] if reason else kept, side, config.tells_kind) for side in (0, 1))
        result["masks"] = {name: Image.fromarray(mask * np.uint8(255)) for name, mask in zip(SIDES, masks, strict=True)}
    return result


def is_wanted(box: np.ndarray, min_size: float, ignored: np.ndarray | None) -> bool:
    if (box[2:] - box[:2]).max() < min_size:
        return False
    return ignored is None or ignored[box[1] : box[3], box[0] : box[2]].mean() <= 0.5


def report(score: float, kind: str | None, boxes: np.ndarray) -> ReportedChange:
    before, after = (dict(zip(BOX_KEYS, box, strict=True)) for box in boxes.tolist())
    return {"score": round(score, 4), "kind": kind, "box_before": before, "box_after": after}


def obstacle(
    prediction: Prediction, recognised: np.ndarray, overlap: np.ndarray, min_overlap: float, has_changes: bool
) -> str | None:
    """Why the photos cannot be compared, if they cannot."""
    is_aligned = prediction.matrix is not None
    can_vouch = is_aligned or prediction.visibility is not None
    blank = [name for name, is_blank in zip(SIDES, prediction.is_blank, strict=True) if is_blank]
    # An object may be all there is on a bare wall.
    if blank and not (has_changes and can_vouch and overlap.max() > MIN_RECOGNISED):
        subject = "Both photos are" if len(blank) == 2 else f"The {blank[0]} photo is"
        return f"{subject} blank: the lens may be covered, or the scene too dark or too bright."
    if overlap.max() < min_overlap:
        return f"The photos share too little: at most {overlap.max():.0%} of one was recognised in the other."
    if has_changes:
        return None
    if not can_vouch:
        return "No change was found, but nothing shows that the photos are of one place: they could not be aligned."
    if (share := recognised.max()) < (MIN_RECOGNISED if is_aligned else MIN_RECOGNISED_UNALIGNED):
        return f"Only {share:.0%} of the view was recognised in both photos; the rest is covered or different."
    return None
