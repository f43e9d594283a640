"""Compares many pairs into a folder, from which a later call goes on."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from tqdm import tqdm

from ..data.listing import ListedPair, list_pairs
from ..engine.comparer import Comparer, load_comparer
from ..io.files import begin_or_resume, digest
from ..io.images import ImageInput
from ..models.bundled import default_for, model_digest
from .journal import RESULTS_FILE, Entry, compare_listed, read_entries, still_to_do
from .report import report_job
from .visits import pair_visits

Match = Literal["content", "name"]
RECORDED_OPTIONS = (
    "threshold",
    "min_size",
    "min_overlap",
    "ignore",
    "alignment",
    "aligner",
    "candidate_labels",
    "labeler",
)


def compare_many(
    before: str | Path,
    after: str | Path | None = None,
    output: str | Path | None = None,
    *,
    model: str | None = None,
    match: Match = "content",
    title: str | None = None,
    batch_size: int = 8,
    on_entry: Callable[[Entry], None] = lambda entry: None,
    **options: Any,
) -> Counter[str]:
    """Compare two folders, a photo with a folder, or the pairs of a CSV. Returns how many pairs have each verdict.

    Two folders are paired by what their photos show, or with `match="name"` by their names alone.
    `output` gets results.jsonl, changes.csv and report.html; pairs that it holds already are not compared again.
    `on_entry` is called with each result. `options` are those of `load_comparer`.
    """
    default = default_for(Path(output), options.get("dtype")) if output else None
    pipe = load_comparer(model or default, **options)
    described = {"model": str(model or "default"), **recorded_options(options)} if output else {}
    return compare_with(pipe, before, after, output, match, title, batch_size, on_entry, described)


def compare_with(
    pipe: Comparer,
    before: str | Path,
    after: str | Path | None,
    output: str | Path | None,
    match: Match = "content",
    title: str | None = None,
    batch_size: int = 8,
    on_entry: Callable[[Entry], None] = lambda entry: None,
    described: Mapping[str, Any] | None = None,
) -> Counter[str]:
    """`compare_many` with a pipeline that is loaded already. `described` says how it was set up."""
    if match not in ("content", "name"):
        raise ValueError(f'match must be "content" or "name", not {match}')
    before, after = str(before), str(after) if after else None
    pairs = list_pairs(before, after)
    settings = recorded_inputs(before, after) | dict(described or {})
    if output:
        settings |= {"model_digest": model_digest(pipe.model), "threshold": pipe.threshold}
        begin_or_resume(Path(output), settings)
    if match == "content" and after and os.path.isdir(before) and os.path.isdir(after):
        pairs = pair_visits(before, after, pipe)

    def entries(remaining: Sequence[ListedPair]) -> Iterator[Entry]:
        done = len(pairs) - len(remaining)
        compared = compare_listed(pipe, remaining, batch_size)
        for entry in tqdm(compared, total=len(pairs), initial=done, unit="pair", disable=None, leave=False):
            yield entry
            on_entry(entry)

    if output is None:
        return Counter(entry["verdict"] for entry in entries(pairs))

    results_file = Path(output, RESULTS_FILE)
    try:
        with FileLock(Path(output, ".lock"), blocking=False):
            remaining = still_to_do(results_file, pairs)
            for entry in read_entries(results_file):
                on_entry(entry)
            with open(results_file, "a", encoding="utf-8") as results:
                for entry in entries(remaining):
                    print(json.dumps(entry), file=results, flush=True)
            return report_job(Path(output), settings, title)
    except Timeout:
        raise ValueError(f"another run is writing to {output}") from None


def recorded_inputs(before: str, after: str | None) -> dict[str, Any]:
    is_relative = not all(os.path.isabs(name) for name in (before, after) if name)
    return {
        "before": os.path.normpath(before),
        "after": after and os.path.normpath(after),
        "run_from": os.getcwd() if is_relative else None,
    }


def recorded_options(options: Mapping[str, Any]) -> dict[str, Any]:
    recorded = {name: options.get(name) for name in RECORDED_OPTIONS}
    ignore = recorded["ignore"]
    if isinstance(ignore, str | os.PathLike):
        recorded["ignore"] = f"a mask, {digest(Path(ignore).read_bytes())}"
    elif isinstance(ignore, ImageInput):
        raise ValueError("a job that can be resumed takes `ignore` as a list of boxes or as a mask's file")
    return recorded
