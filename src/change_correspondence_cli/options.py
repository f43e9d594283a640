"""What several commands share."""

import argparse
import math
import os
from collections.abc import Callable, Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from change_correspondence import ChangeCorrespondencePipeline
    from change_correspondence.engine.comparer import Comparer
    from change_correspondence.models.base import DetectorModel

DATA_HELP = "labelled pairs: a folder with metadata.jsonl, Parquet files or a Hub dataset"
EXIT_CODES = {"error": 2, "changed": 1, "not_comparable": 3, "unpaired": 3, "unchanged": 0}  # the first that applies
Commands = argparse._SubParsersAction


def add_command(commands: Commands, name: str, summary: str, run: Callable[..., int | None]) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a checkpoint to use in place of the bundled one")
    parser.add_argument("--device", help="cpu, cuda, cuda:1, ...; by default a GPU if there is one")
    parser.add_argument("--dtype", choices=("float32", "float16", "bfloat16"), help="what the network computes in")


def add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    add = parser.add_argument
    add("--threshold", type=share, help="the lowest score to report, from 0 to 1")
    add("--min-size", type=positive, metavar="PIXELS", help="the smallest change to look for")
    add("--min-overlap", type=share, metavar="SHARE", help="how much of one photo the other must show")
    add("--ignore", type=region, action="append", metavar="AREA", help="XMIN,YMIN,XMAX,YMAX, repeatable; or a mask")
    add("--alignment", choices=("auto", "fixed"), help="fixed: the camera has not moved")
    add("--aligner", metavar="MODEL", help="a transformers keypoint-matching model to align with")
    add("--labels", dest="candidate_labels", metavar="A,B,C", help="name each change with one of these words")
    add("--labeler", metavar="MODEL", help="the zero-shot image model for --labels; by default SigLIP 2 (1.5 GB)")


def region(text: str) -> str | list[float]:
    if os.path.isfile(text):
        return text
    box = [float(value) for value in text.split(",")]
    if len(box) != 4 or not (box[2] > box[0] and box[3] > box[1]):
        raise argparse.ArgumentTypeError(f"{text} is neither a file nor a box XMIN,YMIN,XMAX,YMAX")
    return box


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must lie between 0 and 1, not {text}")
    return float(text)


def at_least(lowest: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be at least {lowest}, not {text}")
        return int(text)

    return whole_number


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
    return float(text)


def pipeline_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """For `load_pipeline` or `load_comparer`, from whichever of the shared flags this command has."""
    from transformers.utils.logging import disable_progress_bar

    from change_correspondence.engine.comparer import OPTION_NAMES

    disable_progress_bar()
    arguments = {name: getattr(args, name, None) for name in ("model", "dtype", "device", *OPTION_NAMES)}
    if masks := [region for region in arguments["ignore"] or () if isinstance(region, str)]:
        if len(args.ignore) > 1:
            raise ValueError("--ignore takes boxes or one mask, not both")
        arguments["ignore"] = masks[0]
    return arguments


def pipeline_from(args: argparse.Namespace) -> ChangeCorrespondencePipeline:
    from change_correspondence.pipeline import load_pipeline

    return load_pipeline(**pipeline_arguments(args))


def comparer_from(args: argparse.Namespace) -> Comparer:
    from change_correspondence.engine.comparer import load_comparer

    return load_comparer(**pipeline_arguments(args))


def model_from(name: str | None) -> DetectorModel:
    from transformers.utils.logging import disable_progress_bar

    from change_correspondence.models.loading import load_model

    disable_progress_bar()
    return load_model(name)


def require_new(folder: Path) -> None:
    is_empty = folder.is_dir() and all(path.suffix == ".partial" for path in folder.iterdir())
    if folder.exists() and not is_empty:
        raise FileExistsError(f"{folder} already exists; choose a new output folder")


def exit_code(verdicts: Container[str], by_verdict: bool) -> int:
    worst = next((verdict for verdict in EXIT_CODES if verdict in verdicts), "unchanged")
    return EXIT_CODES[worst] if by_verdict or worst == "error" else 0
