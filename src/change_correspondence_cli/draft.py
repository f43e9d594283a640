"""`draft`: a job's results, for correcting in a labelling tool."""

import argparse
from pathlib import Path

from .options import Commands, add_command, require_new


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "draft", "export a job's results to correct in a labelling tool", run)
    parser.add_argument("tool", choices=("coco", "label-studio"))
    parser.add_argument("job", type=Path, metavar="JOB", help="the output folder of `detect`")
    parser.add_argument("output", type=Path, metavar="FOLDER", help="a new folder")


def run(args: argparse.Namespace) -> None:
    require_new(args.output)

    from change_correspondence.jobs.drafts import export_draft
    from change_correspondence.reports.words import counted

    print(f"Wrote {counted(export_draft(args.job, args.output, args.tool), 'pair')} to {args.output}")
