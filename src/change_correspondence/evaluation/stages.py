"""What each stage of post-processing leaves of one pair's prediction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from ..geometry import project_boxes
from ..postprocess.pairing import Candidate, Match, Pairing, joint_pairing
from ..postprocess.paper_pairing import PaperPairing, confident, overlapping
from ..postprocess.prediction import Prediction
from ..result import Result, reported_boxes

TOP = 100
TOP_BOXES, RANKED, PIPELINE = "top 100", "pipeline, no threshold", "pipeline"
PAPER_PAIRINGS = {
    "threshold + Hungarian": PaperPairing(overlap_filter=False),
    "threshold + alignment, geometric pairs": PaperPairing(geometric=True, hungarian=False),
    "threshold + alignment + Hungarian": PaperPairing(),
    "threshold + alignment, geometric pairs + Hungarian": PaperPairing(geometric=True),
}


class Scored(NamedTuple):
    boxes: np.ndarray  # (n, views, 4) in the photos' pixels
    scores: np.ndarray


class Output(NamedTuple):
    """Each photo's boxes; and the pairs of them, from a stage that makes pairs."""

    views: list[Scored]
    pairs: Scored | None = None


def of_result(result: Result) -> Output:
    pairs = Scored(reported_boxes(result)[:TOP], np.array([change["score"] for change in result["changes"][:TOP]]))
    return Output([Scored(pairs.boxes[:, [side]], pairs.scores) for side in (0, 1)], pairs)


def of_candidates(prediction: Prediction, *views: list[Candidate]) -> Output:
    return Output(
        [
            Scored(
                np.reshape([prediction.photo_box(candidate, side) for candidate in view], (-1, 1, 4)),
                np.array([candidate.score for candidate in view]),
            )
            for side, view in enumerate(views)
        ]
    )


def of_changes(prediction: Prediction, changes: list[Match]) -> Output:
    views = of_candidates(prediction, *([change.sources[side] for change in changes] for side in (0, 1))).views
    pairs = Scored(np.concatenate([view.boxes for view in views], 1), np.array([change.score for change in changes]))
    return Output(views, pairs)


def paper_stages(prediction: Prediction, threshold: float) -> dict[str, Output]:
    """The rows of the paper's Tables 4 to 7, for a model that boxes every change in both views."""
    before, after = (prediction.candidates(side, 0)[:TOP] for side in (0, 1))
    kept, is_aligned = confident(before, after, threshold), prediction.geometry.homography is not None
    return {
        TOP_BOXES: of_candidates(prediction, before, after),
        "threshold": of_candidates(prediction, *kept),
        "threshold + alignment": of_candidates(prediction, *(overlapping(*kept) if is_aligned else kept)),
    } | {
        name: of_changes(prediction, pairing(*kept, threshold, is_aligned)) for name, pairing in PAPER_PAIRINGS.items()
    }


def true_box_stages(
    prediction: Prediction, truths: np.ndarray, model: Any, inputs: Mapping[str, torch.Tensor]
) -> dict[str, Output]:
    """How well pairing does when it is given the `(m, 2, 4)` true boxes (the paper's Table A1)."""
    # One view's order is turned round, so that ties do not fall to the right answer.
    views = truths[:, 0], truths[::-1, 1]
    boxes = np.stack(list(map(project_boxes, views, prediction.geometry.frame_transforms, strict=True)))
    prediction = replace(prediction, boxes=boxes, scores=np.ones(boxes.shape[:2]), masks=None)
    pairings: dict[str, Pairing] = {"default pairing": joint_pairing}
    if prediction.embeddings is not None:
        with torch.inference_mode():
            tensors = inputs["pixel_values"], torch.from_numpy(boxes[None]).float()
            prediction.embeddings = model.embed_boxes(*(x.to(model.device) for x in tensors))[0].numpy(force=True)
        pairings |= {name.removeprefix("threshold + "): pairing for name, pairing in PAPER_PAIRINGS.items()}
    before, after = (prediction.candidates(side, 0) for side in (0, 1))

    def photo_box(source: Candidate, side: int) -> np.ndarray:
        # A box grows on its way into a turned frame and back, so the true one is looked up.
        return views[side][source.row] if source.side == side else prediction.photo_box(source, side)

    def paired_by(pairing: Pairing) -> Output:
        changes = pairing(before, after, 0, prediction.geometry.homography is not None)
        pairs = [[photo_box(source, side) for side, source in enumerate(change.sources)] for change in changes]
        return Output([], Scored(np.reshape(pairs, (-1, 2, 4)), np.ones(len(pairs))))

    return {name: paired_by(pairing) for name, pairing in pairings.items()}
