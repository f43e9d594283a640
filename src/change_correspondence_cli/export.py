"""`export`: the default architecture as ONNX."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from .options import Commands, add_command, model_from


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "export", "write the network as an ONNX file", run)
    parser.add_argument("output", type=Path, metavar="FILE", help="a new .onnx file")
    parser.add_argument("--model", help="a checkpoint of the default architecture; by default the bundled one")


def run(args: argparse.Namespace) -> None:
    if args.output.exists():
        raise FileExistsError(f"{args.output} already exists; choose a new file")
    if not args.output.parent.is_dir():
        raise ValueError(f"{args.output}: the folder {args.output.parent} does not exist")
    if not find_spec("onnxscript"):
        raise ValueError("this needs the package's onnx extra: pip install onnxscript")

    from change_correspondence.models.default.export import export_onnx

    export_onnx(model_from(args.model), args.output)
    print(f"Saved to {args.output}")
