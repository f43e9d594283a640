"""`evaluate`: score a checkpoint on labelled pairs."""

import argparse
import json
from pathlib import Path
from typing import Any

from .options import DATA_HELP, Commands, add_command, add_pipeline_options, pipeline_from, require_new

HEADLINES = {
    "pair_f1": "Pair F1",
    "precision": "Precision",
    "recall": "Recall",
    "pair_ap": "Pair AP",
    "box_ap": "Box AP, top 100",
    "kind_accuracy": "Kind accuracy",
    "boxes_per_unchanged_image": "Boxes per unchanged image",
    "pixel_f1": "Pixel F1",
    "pixel_iou": "Pixel IoU",
    "flow_epe": "Flow EPE",
    "zero_flow_epe": "Zero-flow EPE",
}
TITLES = HEADLINES | {"box_ap": "Box AP", "boxes_per_changed_image": "Boxes per changed image"}
MOST_SCENES_SHOWN = 20


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "score a checkpoint on labelled pairs", run)
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument("--split", help="if DATA has several")
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="a new folder for JSON, a plot and worst errors")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON, and nothing else")
    parser.add_argument("--min-iou", type=float, default=0.5, help="the overlap that makes a box right (0.5)")
    parser.add_argument("--paper-conventions", action="store_true", help="count as the WACV 2025 paper does")
    add_pipeline_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.output:
        require_new(args.output)

    from tqdm import tqdm

    from change_correspondence.data.sources import open_pairs
    from change_correspondence.evaluation.evaluation import Evaluation
    from change_correspondence.evaluation.judging import Judge

    pairs, judge = open_pairs(args.data, args.split), Judge(args.min_iou, args.paper_conventions)
    evaluation = Evaluation(pipeline_from(args), judge)
    for pair in tqdm(pairs, unit="pair", disable=None, leave=False):
        evaluation.add(pair)
    summary = evaluation.summary()
    print(json.dumps(summary) if args.json else describe(summary))
    if args.output:
        from change_correspondence.reports.evaluation import write_report

        write_report(evaluation, args.output)


def describe(summary: dict[str, Any]) -> str:
    figures = {title: summary[name] for name, title in HEADLINES.items() if summary[name] is not None}
    figures |= {f"Called {verdict}": share for verdict, share in summary["verdicts"].items()}
    parts = [
        "{pairs} pairs, threshold {threshold}, IoU {min_iou}, {conventions} conventions".format(**summary),
        "\n".join(f"{title:27}{value:7.3f}" for title, value in figures.items()),
        table("Stage", summary["stages"]),
        table("Given the true boxes", {name: {"pair_f1": x} for name, x in summary["pair_f1_with_true_boxes"].items()}),
        table("Scene", summary["scenes"] if len(summary["scenes"]) <= MOST_SCENES_SHOWN else {}),
    ]
    return "\n\n".join(filter(None, parts))


def table(heading: str, rows: dict[str, dict[str, float | None]]) -> str:
    """Only the columns that hold a figure."""
    columns = [name for name in TITLES if any(row.get(name) is not None for row in rows.values())]
    width = max(map(len, [heading, *rows]))
    lines = ["  ".join([heading.ljust(width), *(TITLES[name] for name in columns)])]
    for label, row in rows.items():
        cells = (("-" if row[name] is None else f"{row[name]:.3f}").rjust(len(TITLES[name])) for name in columns)
        lines.append("  ".join([label.ljust(width), *cells]))
    return "\n".join(lines) if columns else ""
