"""Figures for masks and flow, each from one count over all the pixels of a set."""

import numpy as np

from ..data.schema import LabelledPair
from ..geometry import cell_centers, size_of
from ..postprocess.prediction import Prediction
from ..result import SIDES, Result
from .metrics import ratio

FLOW_STRIDE = 2
Counts = dict[str, float]


def mask_counts(found: np.ndarray, truth: np.ndarray) -> Counts:
    return {"hits": (found & truth).sum(), "errors": (found != truth).sum()}


def dense_counts(pair: LabelledPair, prediction: Prediction, result: Result) -> list[Counts]:
    """Counts to add up, for the labels that this pair has."""
    counts = [
        mask_counts(np.asarray(result["masks"][name]) > 0, truth)
        for name, truth in zip(SIDES, pair.masks, strict=True)
        if truth is not None and "masks" in result
    ]
    if pair.flow is not None:
        points, truth = (x[::FLOW_STRIDE, ::FLOW_STRIDE] for x in (cell_centers(size_of(pair.after)), pair.flow))
        flow, known = prediction.in_before(points) - points, np.isfinite(truth).all(-1)
        error, motion = (np.linalg.norm(x[known], axis=-1).sum(dtype=float) for x in (flow - truth, truth))
        counts.append({"flow_error": error, "motion": motion, "flow_pixels": int(known.sum())})
    return counts


def dense_figures(counts: list[Counts]) -> dict[str, float | None]:
    hits, errors, flow_error, motion, flow_pixels = (
        sum(count.get(name, 0) for count in counts)
        for name in ("hits", "errors", "flow_error", "motion", "flow_pixels")
    )
    return {
        "pixel_f1": ratio(2 * hits, 2 * hits + errors),
        "pixel_iou": ratio(hits, hits + errors),
        "flow_epe": ratio(flow_error, flow_pixels),
        "zero_flow_epe": ratio(motion, flow_pixels),
    }
