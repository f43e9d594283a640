"""`synthesize`: labelled pairs from single photos."""

import argparse
import re
from pathlib import Path

from .options import Commands, add_command, at_least

PRESETS = ("default", "openimages-inpainted", "coco-inpainted", "text")
SIDE_LIMITS = (96, 1024)


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "synthesize", "make a dataset of labelled pairs from single photos", run)
    add = parser.add_argument
    add("photos", type=Path, metavar="PHOTOS", help="a folder of photos, with or without COCO or Open Images masks")
    add("output", type=Path, metavar="FOLDER", help="a new folder, or one with a run to resume")
    add("--pairs", type=at_least(1), default=5000, metavar="N", help="default: 5000")
    add("--validation-pairs", type=at_least(0), default=0, metavar="N", help="a split from one photo in 14")
    add("--preset", choices=PRESETS, default="default")
    add("--size", type=size, default=(320, 240), metavar="WxH", help="default: 320x240")
    add("--seed", type=at_least(0), default=0)
    add("--lama", type=Path, metavar="WEIGHTS", help="inpaint with LaMa, from its ONNX file (needs the onnx extra)")
    add("--license", default="unknown", help="the terms to record for photos that state none")
    add("--shard-size", type=at_least(1), default=500, metavar="N", help="pairs in each file (500)")
    add("--part", type=part, default=(1, 1), metavar="I/N", help="make only this machine's share of the files")
    add("--workers", type=at_least(0), metavar="N", help="processes; by default one a core, up to 16")


def size(text: str) -> tuple[int, int]:
    match, (low, high) = re.fullmatch(r"(\d+)x(\d+)", text.lower()), SIDE_LIMITS
    if not match or not all(low <= int(side) <= high for side in match.groups()):
        raise argparse.ArgumentTypeError(f"must be like 320x240, with sides from {low} to {high}")
    return int(match[1]), int(match[2])


def part(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError("must be like 2/8, for the second of eight machines")
    return int(match[1]), int(match[2])


def run(args: argparse.Namespace) -> None:
    from change_correspondence.data.synthesis.dataset import Recipe
    from change_correspondence.jobs.synthesizing import PREVIEW_FILE, synthesize

    recipe = Recipe(args.pairs, args.validation_pairs, args.preset, args.size, args.seed, args.shard_size, args.license)
    synthesize(args.photos, args.output, recipe, args.lama, args.part, args.workers)
    share = "" if args.part == (1, 1) else "part {} of {} of ".format(*args.part)
    print(f"{args.output} has {share}{args.pairs + args.validation_pairs} pairs. See {args.output / PREVIEW_FILE}.")
