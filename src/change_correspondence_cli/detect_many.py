"""`detect` on folders or a CSV of pairs."""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import PIPELINE_OPTIONS, exit_code, load_pipeline

if TYPE_CHECKING:
    from change_correspondence import ChangeCorrespondencePipeline
    from change_correspondence.data.listing import ListedPair


def run_many(args: argparse.Namespace) -> int:
    if args.show_masks or args.save_masks:
        raise ValueError("masks are for one pair at a time")
    if args.output and args.output.suffix.lower() in (".jsonl", ".json", ".html", ".png", ".jpg"):
        raise ValueError(f"for many pairs --output is a folder, such as {args.output.with_suffix('')}")

    from filelock import FileLock, Timeout

    from change_correspondence.data.listing import list_pairs
    from change_correspondence.io.files import begin_or_resume
    from change_correspondence.jobs.journal import RESULTS_FILE, still_to_do
    from change_correspondence.reports.job import REPORT_FILE, SECTIONS, write_report

    pairs, pipe = list_pairs(args.before, args.after), load_pipeline(args)
    if args.output:
        begin_or_resume(args.output, settings := recorded_settings(args, pipe))
        try:
            with FileLock(args.output / ".lock", blocking=False):
                remaining = still_to_do(args.output / RESULTS_FILE, pairs)
                with open(args.output / RESULTS_FILE, "a", encoding="utf-8") as results:
                    for entry in compared(args, pipe, remaining, len(pairs)):
                        print(json.dumps(entry), file=results, flush=True)
                counts = write_report(args.output, settings)
        except Timeout:
            raise ValueError(f"another run is writing to {args.output}") from None
    else:
        counts = Counter(entry["verdict"] for entry in compared(args, pipe, pairs, len(pairs)))
    summary = ", ".join(f"{title}: {counts[verdict]}" for verdict, title in SECTIONS.items() if counts[verdict])
    where = f" See {args.output / REPORT_FILE} and {args.output / RESULTS_FILE}." if args.output else ""
    print(f"{summary}.{where}", file=sys.stderr if args.json else sys.stdout)
    return exit_code(counts, args.exit_code)


def compared(
    args: argparse.Namespace, pipe: ChangeCorrespondencePipeline, pairs: Sequence[ListedPair], total: int
) -> Iterator[dict[str, Any]]:
    """Each pair's entry, shown as it comes."""
    from tqdm import tqdm

    from change_correspondence.jobs.journal import ERROR, compare_listed
    from change_correspondence.reports.words import headline

    entries: Any = compare_listed(pipe, pairs, args.batch_size)
    for entry in tqdm(entries, total=total, initial=total - len(pairs), unit="pair", disable=None, leave=False):
        yield entry
        if entry["verdict"] == ERROR:
            tqdm.write(printable(entry["reason"]), sys.stderr)
        if args.json:
            tqdm.write(json.dumps(entry))
        elif not args.output and entry["verdict"] != ERROR:
            tqdm.write(printable(f"{entry['before']} -> {entry['after']}: {headline(entry)}"))
        sys.stdout.flush()


def printable(text: str) -> str:
    """A file's name may hold control characters, or bytes that are no text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def recorded_settings(args: argparse.Namespace, pipe: ChangeCorrespondencePipeline) -> dict[str, Any]:
    """Everything that the results depend on."""
    from change_correspondence.io.files import digest

    masks = [Path(region).read_bytes() for region in args.ignore or () if isinstance(region, str)]
    is_relative = not all(map(os.path.isabs, filter(None, (args.before, args.after))))
    return {
        "before": os.path.normpath(args.before),
        "after": args.after and os.path.normpath(args.after),
        "run_from": os.getcwd() if is_relative else None,
        "model": args.model or "default",
        "model_digest": pipe.model.digest(),
        **{name: getattr(args, name) for name in PIPELINE_OPTIONS},
        "threshold": pipe.threshold,
        "ignore": f"a mask, {digest(*masks)}" if masks else args.ignore,
    }
