"""`import`: users' labels or a published benchmark to a folder of labelled pairs."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from .options import Commands, add_command, require_new

OWN_FORMATS = ("csv", "coco", "label-studio", "job")
FORMATS = (
    *OWN_FORMATS,
    *("coco-inpainted", "virat-std", "kubric-change", "synthtext-change", "openimages-inpainted"),
    *("changesim", "vl-cmu-cd", "pcd", "a-b-label"),
)
HOW_TO_CONFIRM = {
    "job": "name them after --confirm, or pass --empty-is-unchanged",
    "label-studio": "submit their tasks with no box",
}


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "import", "turn your labels or a benchmark into a folder of labelled pairs", run)
    parser.add_argument("format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="the labels' file, a job's folder, or the unpacked download"
    )
    parser.add_argument("output", type=Path, metavar="FOLDER", help="a new folder")
    parser.add_argument("--before", type=Path, metavar="PATH", help="coco: the earlier photos by name, or one for all")
    parser.add_argument("--empty-is-unchanged", action="store_true", help="csv, coco, job: no box means unchanged")
    parser.add_argument("--confirm", nargs="+", default=(), metavar="PHOTO", help="job: these really are unchanged")
    splits = ("test", "small", "medium", "large", "train", "val")
    parser.add_argument("--split", choices=splits, default="test", help="default: test")
    parser.add_argument("--fold", type=int, choices=range(5), help="of pcd's cross-validation")
    parser.add_argument("--matches", type=Path, metavar="LIST", help="take the pairs from an imperfect-match list")
    parser.add_argument("--as-published", action="store_true", help="keep the flaws of the authors' loaders")
    parser.add_argument("--unchanged", action="store_true", help="the no-change test: each first photo with itself")


def run(args: argparse.Namespace) -> None:
    require_new(args.output)

    from tqdm import tqdm

    from change_correspondence.data.storage import write_rows
    from change_correspondence.reports.words import counted

    rows = own_rows(args) if args.format in OWN_FORMATS else benchmark_rows(args)
    count = write_rows(tqdm(rows, unit="pair", disable=None, leave=False), args.output)
    print(f"Wrote {counted(count, 'pair')} to {args.output}")


def benchmark_rows(args: argparse.Namespace) -> Iterator[dict]:
    from change_correspondence.data.benchmarks import Options, read_benchmark
    from change_correspondence.data.rows import encode_pair

    options = Options(*(getattr(args, name) for name in Options._fields))
    return map(encode_pair, read_benchmark(args.format, args.source, options))


def own_rows(args: argparse.Namespace) -> Iterator[dict]:
    from change_correspondence.data.label_studio import read_label_studio
    from change_correspondence.data.storage import named_pair
    from change_correspondence.data.user_labels import read_coco_labels, read_csv_labels
    from change_correspondence.jobs.drafts import read_job_labels
    from change_correspondence.reports.words import counted

    if args.format == "csv":
        rows, unlabelled = read_csv_labels(args.source, args.empty_is_unchanged)
    elif args.format == "label-studio":
        rows, unlabelled = read_label_studio(args.source)
    elif args.format == "job":
        rows, unlabelled = read_job_labels(args.source, args.confirm, args.empty_is_unchanged)
    else:
        rows, unlabelled = read_coco_labels(args.source, args.before, args.empty_is_unchanged)
    if unlabelled:
        names = ", ".join(unlabelled[:5]) + ", ..." * (len(unlabelled) > 5)
        advice = HOW_TO_CONFIRM.get(args.format, 'give the kind "unchanged", or pass --empty-is-unchanged')
        left_out = f"Left out {counted(len(unlabelled), 'pair')} with no label ({names})."
        print(f"{left_out} If nothing changed there, {advice}.", file=sys.stderr)
    for index, row in enumerate(rows):
        named_pair(row, str(args.source), index)  # the photos open, and the boxes lie inside them
        yield row
