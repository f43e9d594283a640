"""An evaluation as files."""

import json
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ..drawing import MIN_HEIGHT, Mark, contact_sheet, side_by_side
from ..evaluation.evaluation import Evaluation, Failure
from ..evaluation.judging import IGNORED, WRONG
from ..evaluation.metrics import average_precision, precision_recall_curve
from ..evaluation.stages import RANKED
from ..result import reported_boxes
from .words import counted


def write_report(evaluation: Evaluation, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metrics.json").write_text(json.dumps(evaluation.summary(), indent=2) + "\n")
    plot_curves(evaluation).savefig(folder / "precision_recall.png", dpi=130)
    draw_failures(evaluation.worst).save(folder / "worst_errors.png")


def plot_curves(evaluation: Evaluation) -> Figure:
    figure = Figure((5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    for name, judgements in {"Boxes": evaluation.top_boxes, "Pairs": evaluation.stages[RANKED].pairs}.items():
        if (area := average_precision(judgements)) is not None:
            precision, recall = precision_recall_curve(judgements)
            axes.plot(recall, precision, label=f"{name}, AP {area:.3f}")
    if axes.lines:
        axes.legend(loc="lower left")
    else:
        axes.set_title("These pairs have no true changes")
    return figure


def draw_failures(failures: list[Failure]) -> Image.Image:
    rows = [draw_failure(failure) for failure in failures]
    if not rows:
        sheet = Image.new("RGB", (320, 60), "white")
        ImageDraw.Draw(sheet).text((20, 20), "No errors", "black", font_size=18)
        return sheet
    return contact_sheet(rows)


def draw_failure(failure: Failure) -> Image.Image:
    errors, pair, result, judgement = failure
    marks = [Mark(boxes, "missed", "#ffd60a") for i, boxes in enumerate(pair.boxes) if i not in judgement.found]
    for boxes, score, found in zip(reported_boxes(result), judgement.scores, judgement.found, strict=False):
        if found != IGNORED:
            word, color = ("wrong", "#ff3b30") if found == WRONG else ("right", "#00c853")
            marks.append(Mark(boxes, f"{word} {score:.2f}", color))
    titles = " ".join(pair.id.split()), f"{result['verdict']}, {counted(errors, 'error')}"
    return side_by_side((pair.before, pair.after), marks, titles, MIN_HEIGHT)
