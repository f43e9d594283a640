"""Compares many pairs, and keeps the results as JSON Lines that a later run goes on from."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..data.listing import ListedPair
from ..engine.comparer import Comparer
from ..io.downloads import is_url
from ..io.files import digest, replacing
from ..reports.words import describe
from ..result import VERDICTS

RESULTS_FILE = "results.jsonl"
ERROR, UNPAIRED = "error", "unpaired"
Entry = dict[
    str, Any
]  # `before`, `after` and `stamp`; then a result's keys, or `verdict` and `reason` if nothing was compared


def compare_listed(pipe: Comparer, pairs: Sequence[ListedPair], batch_size: int) -> Iterator[Entry]:
    attempts = pipe.attempts(((x.before, x.after) for x in pairs if x.is_whole), batch_size)  # type: ignore[misc]
    stamps = [stamp(pair) for pair in pairs]  # before any photo is read, so that one replaced meanwhile is noticed
    for pair, files in zip(pairs, stamps, strict=True):
        fields: Any
        if pair.is_whole:
            outcome = next(attempts)
            fields = {"verdict": ERROR, "reason": str(outcome)} if isinstance(outcome, ValueError) else outcome
        elif pair.problem:
            fields = {"verdict": ERROR, "reason": pair.problem}
        else:
            other = "later" if pair.before else "earlier"
            fields = {"verdict": UNPAIRED, "reason": f"No {other} photo of this place was found."}
        yield {"before": pair.before, "after": pair.after, **fields, "stamp": files}


def stamp(pair: ListedPair) -> str:
    """It differs once either file has been replaced."""
    files = [os.stat(name) for name in (pair.before, pair.after) if name and os.path.isfile(name)]
    return digest(repr([(file.st_size, file.st_mtime_ns) for file in files]).encode())


def read_entries(path: Path) -> Iterator[Entry]:
    """A last line that a kill cut short is passed over."""
    with open(path, encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield checked(json.loads(line))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                if line.endswith("\n"):
                    raise ValueError(f"{path}, line {number} is not a result: delete that line to go on") from error


def checked(entry: Any) -> Entry:
    if entry["verdict"] not in (ERROR, UNPAIRED, *VERDICTS) or not {"before", "after", "stamp"} <= entry.keys():
        raise ValueError("a field is wrong or missing")
    if entry["verdict"] in VERDICTS:
        describe(entry)  # it reads every figure that the report will
    return entry


def still_to_do(path: Path, pairs: Sequence[ListedPair]) -> list[ListedPair]:
    """Keeps in the file only the results that are known to hold: those of listed files that were not replaced."""
    local = {(pair.before, pair.after): pair for pair in pairs if pair.is_whole and not any(map(is_url, pair))}
    done = set()
    with replacing(path) as partial, open(partial, "w", encoding="utf-8") as kept:
        for entry in read_entries(path) if path.exists() else ():
            key = entry["before"], entry["after"]
            is_current = key in local and stamp(local[key]) == entry["stamp"]
            if is_current and entry["verdict"] != ERROR and key not in done:
                print(json.dumps(entry), file=kept)
                done.add(key)
    return [pair for pair in pairs if (pair.before, pair.after) not in done]
