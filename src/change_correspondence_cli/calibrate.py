"""`calibrate`: set a checkpoint's threshold for a wanted rate of false alarms."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from .options import DATA_HELP, Commands, add_command, add_model_options, load_pipeline, positive, require_new

if TYPE_CHECKING:
    from change_correspondence.data.schema import LabelledPair
    from change_correspondence.evaluation.judging import Judgement


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "calibrate", "set a threshold from pairs in which nothing changed", run)
    add = parser.add_argument
    add("data", metavar="DATA", help=f"{DATA_HELP}; or unchanged photos as `detect` takes many")
    add("after", metavar="AFTER", nargs="?", help="the later photos, if DATA is a photo or a folder of them")
    add("--split", help="of DATA, if it has several")
    add("--rate", type=positive, default=0.01, help="false changes an unchanged pair (0.01, as in the paper)")
    add("--changed", metavar="DATA", help="more labelled pairs, to measure the recall on")
    add("--output", type=Path, metavar="FOLDER", help="a new folder for the checkpoint; without it, nothing is saved")
    add_model_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.output:
        require_new(args.output)

    from tqdm import tqdm

    from change_correspondence.data.sources import open_pairs
    from change_correspondence.evaluation.calibration import pairs_needed, threshold_for_rate
    from change_correspondence.evaluation.ranking import judge_ranked
    from change_correspondence.hub.cards import write_calibrated_card
    from change_correspondence.io.files import new_folder

    pipe, extra = load_pipeline(args), open_pairs(args.changed) if args.changed else ()
    judgements = judge_ranked(pipe, tqdm(given_pairs(args), unit="pair", disable=None, leave=False))
    if not (unchanged := [judgement for judgement in judgements if not judgement.truths]):
        raise ValueError(f"{args.data} has no unchanged pairs to calibrate on")
    changed = [judgement for judgement in judgements + judge_ranked(pipe, extra) if judgement.truths]
    old, new = pipe.threshold, threshold_for_rate(unchanged, args.rate)
    notes = [] if changed else ["To see what this costs in recall, give labelled pairs with --changed."]
    if len(unchanged) < (needed := pairs_needed(args.rate)):
        new = max(old, new)
        notes.append(
            f"{len(unchanged)} unchanged pairs are too few to tell whether {args.rate:g} is met: that takes {needed}."
            " So the threshold was not allowed to fall."
        )
    report = "\n".join([comparison(unchanged, changed, old, new), *notes])
    print(report)
    if args.output:
        pipe.model.config.threshold = new
        with new_folder(args.output) as folder:
            pipe.save_pretrained(folder)
            write_calibrated_card(folder, pipe.model.config, args.model, report)
    print(f"Saved to {args.output}" if args.output else f"Use --threshold {new}, or save a checkpoint with --output.")


def given_pairs(args: argparse.Namespace) -> Iterable[LabelledPair]:
    from change_correspondence.data.listing import list_pairs
    from change_correspondence.data.schema import LabelledPair
    from change_correspondence.data.sources import open_pairs
    from change_correspondence.io.images import load_image

    if args.after is None and Path(args.data).suffix.lower() not in (".csv", ".tsv"):
        return open_pairs(args.data, args.split)
    listed = list_pairs(args.data, args.after)
    if problem := next((pair.problem for pair in listed if pair.problem), None):
        raise ValueError(problem)
    return (LabelledPair(load_image(str(pair.before)), load_image(str(pair.after))) for pair in listed)


def comparison(unchanged: list[Judgement], changed: list[Judgement], *thresholds: float) -> str:
    from change_correspondence.evaluation.calibration import rate_upper_bound
    from change_correspondence.evaluation.ranking import false_changes, figures_at

    counts = [false_changes(unchanged, threshold) for threshold in thresholds]
    rows = {
        "Threshold": thresholds,
        f"False changes a pair, of {len(unchanged)} unchanged": [count / len(unchanged) for count in counts],
        "  at most, with 95% confidence": [rate_upper_bound(count, len(unchanged)) for count in counts],
    }
    if changed:
        rows[f"Recall, on {len(changed)} changed pairs"] = [figures_at(changed, x)["recall"] for x in thresholds]
    lines = (f"{title:44}{old:8.3f}{new:8.3f}" for title, (old, new) in rows.items())
    return "\n".join([f"{'':44}{'Old':>8}{'New':>8}", *lines])
