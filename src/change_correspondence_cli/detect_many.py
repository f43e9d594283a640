"""`detect` on folders or a CSV of pairs."""

import argparse
import json
import sys
from functools import partial
from typing import Any

from .options import exit_code, pipeline_arguments


def run_many(args: argparse.Namespace) -> int:
    if args.show_masks or args.save_masks:
        raise ValueError("masks are for one pair at a time")
    if args.output and args.output.suffix.lower() in (".jsonl", ".json", ".html", ".png", ".jpg"):
        raise ValueError(f"for many pairs --output is a folder, such as {args.output.with_suffix('')}")

    from change_correspondence.jobs.comparing import compare_many
    from change_correspondence.jobs.journal import RESULTS_FILE
    from change_correspondence.jobs.report import REPORT_FILE
    from change_correspondence.reports.report import VERDICT_TITLES

    options: dict[str, Any] = pipeline_arguments(args) | {
        "batch_size": args.batch_size,
        "on_entry": partial(show, args),
    }
    counts = compare_many(args.before, args.after, args.output, match=args.match, title=args.title, **options)
    summary = ", ".join(f"{title}: {counts[verdict]}" for verdict, title in VERDICT_TITLES.items() if counts[verdict])
    where = f" See {args.output / REPORT_FILE} and {args.output / RESULTS_FILE}." if args.output else ""
    print(f"{summary}.{where}", file=sys.stderr if args.json else sys.stdout)
    return exit_code(counts, args.exit_code)


def show(args: argparse.Namespace, entry: Any) -> None:
    from tqdm import tqdm

    from change_correspondence.jobs.journal import ERROR, UNPAIRED
    from change_correspondence.reports.words import headline

    if entry["verdict"] == ERROR:
        tqdm.write(printable(entry["reason"]), sys.stderr)
    if args.json:
        tqdm.write(json.dumps(entry))
    elif not args.output and entry["verdict"] == UNPAIRED:
        tqdm.write(printable(f"{entry['before'] or entry['after']}: {entry['reason']}"))
    elif not args.output and entry["verdict"] != ERROR:
        tqdm.write(printable(f"{entry['before']} -> {entry['after']}: {headline(entry)}"))
    sys.stdout.flush()


def printable(text: str) -> str:
    """A file's name may hold control characters, or bytes that are no text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
