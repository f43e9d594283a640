"""One HTML file, with its pictures inside, about the comparison of many pairs."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, cast

from ..drawing import MIN_HEIGHT, draw
from ..io.files import replacing
from ..io.images import ImageError
from ..reports.pages import data_uri, template
from ..reports.privacy import shareable
from ..result import SIDES, Result
from .journal import ERROR, RESULTS_FILE, Entry, read_entries

REPORT_FILE = "report.html"
SECTIONS = {ERROR: "Errors", "changed": "Changed", "not_comparable": "Not comparable", "unchanged": "Unchanged"}
PICTURED = ("changed", "not_comparable")
MOST_PICTURES = 1000  # in a section; browsers struggle with more
DRAWN_TOGETHER = 16


def write_report(folder: Path, settings: Mapping[str, Any]) -> Counter[str]:
    """Returns how many pairs have each verdict."""
    counts = Counter(entry["verdict"] for entry in read_entries(folder / RESULTS_FILE))
    inputs = [settings[side] for side in SIDES if settings[side]]
    sections = {
        verdict: ((shareable_entry(entry, inputs), image) for entry, image in pictured(folder, verdict))
        for verdict in SECTIONS
        if counts[verdict]
    }
    settings = {name: value for name, value in settings.items() if name != "run_from"}
    settings |= {name: shareable(str(settings[name])) for name in (*SIDES, "model", "aligner") if settings[name]}
    page = template("report.html").stream(
        settings=settings, counts=counts, titles=SECTIONS, sections=sections, most_pictures=MOST_PICTURES
    )
    with replacing(folder / REPORT_FILE) as path:
        page.dump(str(path), "utf-8", errors="replace")
    return counts


def shareable_entry(entry: Entry, inputs: list[str]) -> Entry:
    """With each photo named from the folder that the job was given, or else by its own folder and name."""
    names = {name: shareable(name) for name in inputs}
    for photo in filter(None, (entry["before"], entry["after"])):
        depths = (len(Path(photo).relative_to(root).parts) for root in inputs if Path(photo).is_relative_to(root))
        names[photo] = shareable(photo, 1 + next(depths, 1))
    reason = entry["reason"]
    if entry["verdict"] == ERROR:
        longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        reason = re.sub(longest_first, lambda match: names[match[0]] or match[0], reason)
    return entry | {side: names.get(entry[side]) for side in SIDES} | {"reason": reason}


def pictured(folder: Path, verdict: str) -> Iterator[tuple[Entry, str | None]]:
    entries = (entry for entry in read_entries(folder / RESULTS_FILE) if entry["verdict"] == verdict)
    first = islice(entries, MOST_PICTURES if verdict in PICTURED else 0)
    with ThreadPoolExecutor(2) as pool:
        while some := list(islice(first, DRAWN_TOGETHER)):
            yield from zip(some, pool.map(picture, some), strict=True)
    yield from ((entry, None) for entry in entries)


def picture(entry: Entry) -> str | None:
    try:
        return data_uri(draw(entry["before"], entry["after"], cast(Result, entry), MIN_HEIGHT))
    except ImageError:  # the photo has gone since
        return None
