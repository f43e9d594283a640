"""A report's changes as a CSV file."""

import csv
from pathlib import Path

from ..findings import findings
from ..io.files import replacing
from ..result import BOX_KEYS, SIDES
from .report import Item

BOX_COLUMNS = [f"{side}_{key}" for side in SIDES for key in BOX_KEYS]


def write_spreadsheet(path: Path, items: list[Item]) -> None:
    # The mark at its start tells Excel that it is UTF-8.
    with replacing(path) as partial, open(partial, "w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["title", *SIDES, "number", "kind", "label", "score", *BOX_COLUMNS])
        for item in items:
            names = [as_text(name) for name in (item.title, *item.captions)]
            for finding in findings(item.result) if item.verdict == "changed" else ():
                words = [finding.number, finding.kind, as_text(finding.label), finding.score]
                writer.writerow([*names, *words, *finding.boxes.astype(int).ravel()])


def as_text(cell: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    cell = cell or ""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
