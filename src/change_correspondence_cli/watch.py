"""`watch`: the lasting changes in a video."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .options import Commands, add_command, add_pipeline_options, comparer_from, exit_code, require_new


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "watch", "tell when things come and go in a video", run)
    add = parser.add_argument
    add("source", metavar="VIDEO", help="a video file, a stream's URL, or a folder of stills")
    add("--hold", type=float, default=5, metavar="SECONDS", help="how long a change must last (5)")
    add("--json", action="store_true", help="print each event as a line of JSON, and nothing else")
    add("--output", type=Path, metavar="FOLDER", help="a new folder for the events, their pictures and a timeline")
    add("--title", help="of the timeline")
    add("--exit-code", action="store_true", help="exit with 0 if nothing happened, 1 after a change, 3 if blind")
    add_pipeline_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.output:
        require_new(args.output)

    from tqdm import tqdm

    from change_correspondence.jobs.report import REPORT_FILE
    from change_correspondence.jobs.watching import clock, watch_into
    from change_correspondence.reports.words import counted, summary

    verdicts = []

    def show(event: Any) -> None:
        verdicts.append(event["verdict"])
        tqdm.write(json.dumps(event) if args.json else f"{clock(event['time'])}  {summary(event)}")
        sys.stdout.flush()

    watch_into(comparer_from(args), args.source, args.output, args.hold, args.title, show)
    where = f" See {args.output / REPORT_FILE}." if args.output else ""
    print(f"{counted(len(verdicts), 'event')}.{where}", file=sys.stderr if args.json else sys.stdout)
    return exit_code(verdicts, args.exit_code)
