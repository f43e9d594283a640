"""`train`: fine-tune a checkpoint on labelled pairs."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .options import DATA_HELP, Commands, add_command, at_least, model_from, positive

if TYPE_CHECKING:
    from change_correspondence.training.tuning import Tuning

DEFAULT_MINUTES = 10
SETTINGS = ("steps", "accumulation", "learning_rate", "mixed_precision", "workers")


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "train", "fine-tune a checkpoint on labelled pairs", run)
    add = parser.add_argument
    add("--model", help="the checkpoint to start from; by default the bundled one")
    add("--data", required=True, nargs="+", action="extend", help=f"{DATA_HELP}; or several")
    add("--validation", metavar="DATA", help="pairs to validate on; by default a split of that name, or a holdout")
    add("--output", type=Path, required=True, metavar="FOLDER", help="a new folder, or one with a run to resume")
    add("--max-minutes", type=positive, metavar="N", help=f"of training (default: {DEFAULT_MINUTES}, without --steps)")
    add("--steps", type=at_least(1), metavar="N", help="a fixed length, which makes a run on a CPU repeatable")
    add("--batch-size", type=at_least(1), default=8, metavar="N", help="pairs a batch in each process (8)")
    add("--accumulation", type=at_least(1), metavar="N", help="batches a step (1)")
    add("--learning-rate", type=positive, metavar="RATE")
    add("--working-size", type=at_least(64), metavar="PIXELS", help="the default model's; else the labels decide")
    add("--mixed-precision", choices=("no", "fp16", "bf16"))
    add("--report-to", nargs="+", default=(), metavar="TRACKER", help="Accelerate's trackers, such as tensorboard")
    add("--streaming", action="store_true", help="read a Hub or Parquet dataset as training goes, with no copy")
    add("--workers", type=at_least(0), default=0, metavar="N", help="data processes beside each training process")
    add("--seed", type=at_least(0), default=0)


def run(args: argparse.Namespace) -> None:
    from accelerate import PartialState

    from change_correspondence.data.sources import open_joined, open_pairs
    from change_correspondence.hub.cards import CARD_FILE, write_model_card
    from change_correspondence.models.bundled import default_for
    from change_correspondence.training.loop import log_progress
    from change_correspondence.training.tuning import fine_tune, tuning_settings

    log_progress()
    model = model_from(args.model or default_for(args.output))
    splits = open_joined(args.data, args.streaming)
    validation = open_pairs(args.validation, None, args.streaming) if args.validation else splits.get("validation")
    settings = tuning_settings(
        model.config,
        max_minutes=args.max_minutes or (None if args.steps else DEFAULT_MINUTES),
        trackers=tuple(args.report_to),
        **{name: getattr(args, name) for name in SETTINGS},
    )
    tuning = fine_tune(
        model, splits["train"], validation, args.output, settings, args.batch_size, args.seed, args.working_size
    )
    if PartialState().is_main_process:
        if not (args.output / CARD_FILE).exists():
            write_model_card(args.output, model.config, start=args.model, data=args.data, tuning=tuning)
        print(describe(tuning, args.output))


def describe(tuning: Tuning, output: Path) -> str:
    from change_correspondence.hub.cards import FIGURE_TITLES

    lines = [
        f"Trained for {tuning.steps} steps in {tuning.minutes:.1f} minutes at a working size of {tuning.working_size}"
        f" px. The best weights were those of step {tuning.tuned['step']}.",
        f"On {tuning.validation_pairs} pairs "
        + (f"held out by {tuning.held_out_by}" if tuning.held_out_by else "of the validation set")
        + ", which also chose those weights and their threshold:",
        f"{'':22}{'Start':>8}{'Tuned':>8}",
    ]
    for name, title in FIGURE_TITLES.items():
        if name in tuning.start or name in tuning.tuned:
            cells = (f"{each[name]:8.3f}" if name in each else f"{'-':>8}" for each in (tuning.start, tuning.tuned))
            lines.append(f"{title:22}{''.join(cells)}")
    if "general_f1" in tuning.tuned:
        lines.append("The general pair F1 is on synthetic pairs of other scenes, and shows what tuning has cost.")
    if tuning.keeps_start:
        lines.append(f"The starting model scored better, so {output} holds that. Train longer, or on more pairs.")
    else:
        lines.append(f"The tuned model is in {output}.")
    return "\n".join(lines)
