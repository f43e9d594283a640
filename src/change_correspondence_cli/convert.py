"""`convert`: a released Lightning checkpoint to a `from_pretrained` folder."""

import argparse
from pathlib import Path

from .options import Commands, add_command, require_new


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "convert", "turn a CYWS or image-diff checkpoint into a model folder", run)
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT", help="a .ckpt or .ckpt.gz file")
    parser.add_argument("output", type=Path, metavar="FOLDER", help="a new folder")


def run(args: argparse.Namespace) -> None:
    require_new(args.output)

    from transformers.utils import logging

    from change_correspondence.models.cyws.conversion import convert

    logging.disable_progress_bar()
    convert(args.checkpoint).save_pretrained(args.output)
    print(f"Saved to {args.output}")
