"""What several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from change_correspondence import ChangeCorrespondencePipeline

Commands = argparse._SubParsersAction


def add_command(commands: Commands, name: str, summary: str, run: Callable[..., None]) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a checkpoint to use in place of the bundled one")
    parser.add_argument("--threshold", type=float, help="the lowest score to report, from 0 to 1")
    parser.add_argument("--min-size", type=float, metavar="PIXELS", help="the smallest change to look for")
    parser.add_argument("--alignment", choices=("auto", "fixed"), help="fixed: the camera has not moved")
    parser.add_argument("--aligner", metavar="MODEL", help="a transformers keypoint-matching model to align with")
    parser.add_argument("--device", help="cpu, cuda, cuda:1, ...; by default a GPU if there is one")


def load_pipeline(args: argparse.Namespace) -> "ChangeCorrespondencePipeline":
    from transformers import AutoModel
    from transformers.utils import logging

    from change_correspondence import DEFAULT_CHECKPOINT, ChangeCorrespondencePipeline

    logging.disable_progress_bar()
    model = AutoModel.from_pretrained(args.model or DEFAULT_CHECKPOINT, trust_remote_code=False)
    options = {name: getattr(args, name) for name in ("threshold", "min_size", "alignment", "aligner", "device")}
    return ChangeCorrespondencePipeline(model, **options)


def require_new(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists; choose a new output folder")
