"""Runs a pipeline over labelled pairs and keeps the tally."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..data.schema import LabelledChange, LabelledPair
from ..geometry import bounds, box_corners, size_of, visible_box
from ..pipeline import ChangeCorrespondencePipeline
from ..postprocess.ignoring import is_mostly_inside
from ..postprocess.prediction import Prediction
from ..result import VERDICTS, Result
from .dense import Counts, dense_counts, dense_figures
from .judging import IGNORED, WRONG, Judge, Judgement
from .metrics import average_precision, precision_recall_f1, ratio
from .stages import PIPELINE, RANKED, TOP_BOXES, Output, of_result, paper_stages, true_box_stages

WORST_KEPT = 8


class Failure(NamedTuple):
    errors: int
    pair: LabelledPair
    result: Result
    judgement: Judgement


@dataclass
class Tally:
    """One stage's record over the pairs."""

    boxes: list[Judgement] = field(default_factory=list)
    pairs: list[Judgement] = field(default_factory=list)
    # Boxes in each image, kept apart by whether its pair has changes.
    counts: dict[bool, list[int]] = field(default_factory=lambda: {False: [], True: []})

    def add(self, output: Output, pair: LabelledPair, judge: Judge) -> None:
        truths, sizes = pair.boxes, (size_of(pair.before), size_of(pair.after))
        for side, view in enumerate(output.views):
            if np.isfinite(truths[:, side]).all():  # otherwise a right box here could not be told from a wrong one
                judgement = judge(*view, truths[:, [side]], [pair.ignore[side]], [sizes[side]])
                self.boxes.append(judgement)
                self.counts[bool(pair.changes)].append(int((judgement.found != IGNORED).sum()))
        if output.pairs is not None:
            self.pairs.append(judge(*output.pairs, truths, pair.ignore, sizes))

    def figures(self) -> dict[str, float | None]:
        return {
            "box_ap": average_precision(self.boxes),
            "pair_f1": precision_recall_f1(self.pairs)[2],
            "boxes_per_changed_image": ratio(sum(self.counts[True]), len(self.counts[True])),
            "boxes_per_unchanged_image": ratio(sum(self.counts[False]), len(self.counts[False])),
        }


def outside(pair: LabelledPair, ignored: np.ndarray, prediction: Prediction) -> LabelledPair:
    """The pair without the true changes that the pipeline was told to ignore."""

    def is_kept(change: LabelledChange) -> bool:
        box = change.box_before
        if box is None and change.box_after is not None:
            box = bounds(prediction.in_before(box_corners(change.box_after)[None])[0])
        assert box is not None
        return not is_mostly_inside(visible_box(box, size_of(ignored)), ignored)

    return replace(pair, changes=list(filter(is_kept, pair.changes)))


class Evaluation:
    """Call `add` with each pair, then `summary`. Only the photos of the worst pairs stay in memory."""

    def __init__(self, pipe: ChangeCorrespondencePipeline, judge: Judge) -> None:
        self.pipe, self.judge, self.threshold = pipe, judge, pipe.threshold
        self.stages: dict[str, Tally] = defaultdict(Tally)
        self.with_true_boxes: dict[str, Tally] = defaultdict(Tally)
        self.dense: dict[str, list[Counts]] = defaultdict(list)
        self.scenes: list[str] = []
        self.verdicts: Counter[str] = Counter()
        self.right_kinds: list[bool] = []
        self.worst: list[Failure] = []

    def add(self, pair: LabelledPair) -> None:
        analysis = self.pipe.analyse((pair.before, pair.after))
        prediction = analysis.prediction
        if analysis.options.ignore:
            pair = outside(pair, analysis.options.ignore.mask(size_of(pair.before)), prediction)
        has_masks = prediction.masks is not None and any(mask is not None for mask in pair.masks)
        ranked, result = analysis.result(threshold=0), analysis.result(return_masks=has_masks)
        self.dense[pair.scene] += dense_counts(pair, prediction, result)

        stages = {} if prediction.embeddings is None else paper_stages(prediction, self.threshold)
        for name, output in (stages | {RANKED: of_result(ranked), PIPELINE: of_result(result)}).items():
            self.stages[name].add(output, pair, self.judge)
        if pair.changes and np.isfinite(pair.boxes).all():
            for name, output in true_box_stages(prediction, pair.boxes, self.pipe.model, analysis.inputs).items():
                self.with_true_boxes[name].add(output, pair, self.judge)

        judgement = self.stages[PIPELINE].pairs[-1]
        self.scenes.append(pair.scene)
        self.verdicts[result["verdict"]] += 1
        for change, index in zip(result["changes"], judgement.found, strict=False):
            if index >= 0 and change["kind"] and pair.changes[index].kind:
                self.right_kinds.append(change["kind"] == pair.changes[index].kind)
        if errors := judgement.misses + int((judgement.found == WRONG).sum()):
            failures = [*self.worst, Failure(errors, pair, result, judgement)]
            self.worst = sorted(failures, key=lambda failure: -failure.errors)[:WORST_KEPT]

    @property
    def top_boxes(self) -> list[Judgement]:
        """The model's own boxes; or, if it boxes an object in one view only, the pipeline's."""
        return self.stages[TOP_BOXES if TOP_BOXES in self.stages else RANKED].boxes

    def summary(self) -> dict[str, Any]:
        final, by_scene = self.stages[PIPELINE], defaultdict(list)
        for scene, judgement in zip(self.scenes, final.pairs, strict=True):
            by_scene[scene].append(judgement)
        precision, recall, f1 = precision_recall_f1(final.pairs)
        return {
            "pairs": len(self.scenes),
            "threshold": self.threshold,
            "min_iou": self.judge.min_iou,
            "conventions": "paper" if self.judge.paper else "strict",
            "box_ap": average_precision(self.top_boxes),
            "pair_ap": average_precision(self.stages[RANKED].pairs),
            "pair_f1": f1,
            "precision": precision,
            "recall": recall,
            "kind_accuracy": ratio(sum(self.right_kinds), len(self.right_kinds)),
            "boxes_per_unchanged_image": final.figures()["boxes_per_unchanged_image"],
            **dense_figures([count for counts in self.dense.values() for count in counts]),
            "verdicts": {name: ratio(self.verdicts[name], len(self.scenes)) for name in VERDICTS},
            "stages": {name: tally.figures() for name, tally in self.stages.items()},
            "pair_f1_with_true_boxes": {name: x.figures()["pair_f1"] for name, x in self.with_true_boxes.items()},
            "scenes": {
                name: {"pair_f1": precision_recall_f1(group)[2]} | dense_figures(self.dense[name])
                for name, group in by_scene.items()
                if name
            },
        }
