"""Writes the report and the spreadsheet of a job, from its results."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..io.folders import in_time_order
from ..io.images import date_taken
from ..io.privacy import shareable
from ..reports.report import Item, write_report
from ..reports.spreadsheet import write_spreadsheet
from ..result import SIDES
from .journal import ERROR, RESULTS_FILE, Entry, read_entries
from .series import as_timeline

REPORT_FILE, SPREADSHEET_FILE = "report.html", "changes.csv"
PATH_SETTINGS = (*SIDES, "source", "model", "aligner", "labeler")
PRIVATE_SETTINGS = ("run_from",)


def report_job(folder: Path, settings: Mapping[str, Any], title: str | None = None) -> Counter[str]:
    """Returns how many pairs have each verdict."""
    entries = list(read_entries(folder / RESULTS_FILE))
    counts = Counter(entry["verdict"] for entry in entries)
    is_series = len(entries) > 1 and all(
        entry["before"] == entries[0]["before"] and entry["after"] for entry in entries
    )
    if is_series:
        by_photo = {entry["after"]: entry for entry in entries}
        entries = as_timeline([by_photo[photo] for photo in in_time_order(by_photo)])
    inputs = [settings[side] for side in SIDES if settings[side]]
    write_files(folder, [as_item(entry, inputs) for entry in entries], title, settings, is_series)
    return counts


def write_files(
    folder: Path, items: list[Item], title: str | None, settings: Mapping[str, Any], is_timeline: bool
) -> None:
    shown = {name: value for name, value in settings.items() if value is not None and name not in PRIVATE_SETTINGS}
    shown |= {name: shareable(str(shown[name])) for name in PATH_SETTINGS if name in shown}
    write_report(folder / REPORT_FILE, items, title or "What changed", shown, is_timeline)
    write_spreadsheet(folder / SPREADSHEET_FILE, items)


def as_item(entry: Entry, inputs: list[str]) -> Item:
    """Each photo is named from the folder that the job was given, or else by its own folder and name."""
    photos = entry["before"], entry["after"]
    names = {name: shareable(name) for name in inputs}
    for photo in filter(None, photos):
        depths = (len(Path(photo).relative_to(root).parts) for root in inputs if Path(photo).is_relative_to(root))
        names[photo] = shareable(photo, 1 + next(depths, 1))
    if entry["verdict"] == ERROR:
        longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        entry = entry | {"reason": re.sub(longest_first, lambda match: names[match[0]] or match[0], entry["reason"])}

    def caption(photo: str | None) -> str | None:
        date = date_taken(photo) if photo else None
        return photo and names[photo] + (f", {date:%Y-%m-%d %H:%M}" if date else "")

    title = names.get(photos[1] or photos[0], "A row with no photos")
    return Item(title, entry, photos, (caption(photos[0]), caption(photos[1])))
