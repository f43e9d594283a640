"""`evaluate`: score a checkpoint on labelled pairs."""

import argparse
import json
from pathlib import Path
from typing import Any

from .options import Commands, add_command, add_pipeline_options, load_pipeline, require_new

HEADLINES = {
    "pair_f1": "Pair F1",
    "precision": "Precision",
    "recall": "Recall",
    "pair_ap": "Pair AP",
    "box_ap": "Box AP, top 100",
    "kind_accuracy": "Kind accuracy",
    "boxes_per_unchanged_image": "Boxes per unchanged image",
}
STAGE_COLUMNS = ("Box AP", "Pair F1", "Boxes/changed", "Boxes/unchanged")


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "score a checkpoint on labelled pairs", run)
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder with metadata.jsonl")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="a new folder for JSON, a plot and worst errors")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON, and nothing else")
    parser.add_argument("--min-iou", type=float, default=0.5, help="the overlap that makes a box right (0.5)")
    parser.add_argument("--paper-conventions", action="store_true", help="count as the WACV 2025 paper does")
    add_pipeline_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.output:
        require_new(args.output)

    from tqdm import tqdm

    from change_correspondence.data.storage import read_pairs
    from change_correspondence.evaluation.evaluation import Evaluation
    from change_correspondence.evaluation.judging import Judge

    pairs, judge = read_pairs(args.data), Judge(args.min_iou, args.paper_conventions)
    evaluation = Evaluation(load_pipeline(args), judge)
    for pair in tqdm(pairs, unit="pair", disable=None, leave=False):
        evaluation.add(pair)
    summary = evaluation.summary()
    print(json.dumps(summary) if args.json else describe(summary))
    if args.output:
        from change_correspondence.evaluation.report import write_report

        write_report(evaluation, args.output)


def describe(summary: dict[str, Any]) -> str:
    def row(name: str, *cells: float | str | None) -> str:
        texts = ("-" if cell is None else cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
        return f"{name:52}" + "".join(
            f"{text:>{len(title) + 2}}" for text, title in zip(texts, STAGE_COLUMNS, strict=False)
        )

    lines = ["{pairs} pairs, threshold {threshold}, IoU {min_iou}, {conventions} conventions".format(**summary), ""]
    lines += [row(title, summary[name]) for name, title in HEADLINES.items() if summary[name] is not None]
    lines += [row(f"Called {verdict}", share) for verdict, share in summary["verdicts"].items()]
    lines += ["", row("Stage", *STAGE_COLUMNS), *(row(name, *x.values()) for name, x in summary["stages"].items())]
    if bounds := summary["pair_f1_with_true_boxes"]:
        lines += ["", "Pair F1 given the true boxes", *(row(name, f1) for name, f1 in bounds.items())]
    return "\n".join(lines)
