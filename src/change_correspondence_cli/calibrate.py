"""`calibrate`: set a checkpoint's threshold for a wanted rate of false alarms."""

import argparse
from pathlib import Path

from .options import DATA_HELP, Commands, add_command, add_model_options, pipeline_from, positive, require_new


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

    from change_correspondence.data.sources import open_pairs, open_unchanged_pairs
    from change_correspondence.evaluation.calibration import calibrate
    from change_correspondence.hub.cards import write_calibrated_card
    from change_correspondence.io.files import new_folder

    pipe = pipeline_from(args)
    pairs = tqdm(open_unchanged_pairs(args.data, args.after, args.split), unit="pair", disable=None, leave=False)
    calibration = calibrate(pipe, pairs, args.rate, open_pairs(args.changed) if args.changed else ())
    print(calibration.describe())
    if not args.output:
        print(f"Use --threshold {calibration.threshold}, or save a checkpoint with --output.")
        return
    with new_folder(args.output) as folder:
        pipe.save_pretrained(folder)
        write_calibrated_card(folder, pipe.model.config, args.model, calibration.describe())
    print(f"Saved to {args.output}")
