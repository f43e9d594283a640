"""`import`: a published benchmark to a folder of labelled pairs."""

import argparse
from pathlib import Path

from .options import Commands, add_command, require_new

BENCHMARKS = (
    *("coco-inpainted", "virat-std", "kubric-change", "synthtext-change", "openimages-inpainted"),
    *("changesim", "vl-cmu-cd", "pcd", "a-b-label"),
)


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "import", "turn a published benchmark into a folder of labelled pairs", run)
    parser.add_argument("benchmark", choices=BENCHMARKS, metavar="BENCHMARK", help=", ".join(BENCHMARKS))
    parser.add_argument("source", type=Path, metavar="SOURCE", help="the unpacked download")
    parser.add_argument("output", type=Path, metavar="FOLDER", help="a new folder")
    splits = ("test", "small", "medium", "large", "train", "val")
    parser.add_argument("--split", choices=splits, default="test", help="default: test")
    parser.add_argument("--fold", type=int, choices=range(5), help="of pcd's cross-validation")
    parser.add_argument("--matches", type=Path, metavar="LIST", help="take the pairs from an imperfect-match list")
    parser.add_argument("--as-published", action="store_true", help="keep the flaws of the authors' loaders")
    parser.add_argument("--unchanged", action="store_true", help="the no-change test: each first photo with itself")


def run(args: argparse.Namespace) -> None:
    require_new(args.output)

    from tqdm import tqdm

    from change_correspondence.data.benchmarks import Options, read_benchmark
    from change_correspondence.data.storage import write_pairs

    pairs = read_benchmark(args.benchmark, args.source, Options(*(getattr(args, name) for name in Options._fields)))
    count = write_pairs(tqdm(pairs, unit="pair", disable=None, leave=False), args.output)
    print(f"Wrote {count} pair{'s' * (count > 1)} to {args.output}")
