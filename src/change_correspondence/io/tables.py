"""CSV files as spreadsheets save them, and the file names in them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..result import SIDES
from .files import read_text

DELIMITERS = ",;\t|"
Cells = dict[str, str]


def read_table(path: Path) -> Iterator[tuple[int, Cells]]:
    """Each row's line number and cells. The header is the first line that has the columns `before` and `after`."""
    lines = list(io.StringIO(read_text(path), newline=None))
    start, delimiter, columns = find_header(path, lines)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            number, cells = start + 1 + reader.line_num, [cell.strip() for cell in cells]
            if any(cells[len(columns) :]):
                raise ValueError(f"{path}, line {number}: there are more cells than columns; quote those with commas")
            if any(cells) and list(map(column_name, cells)) != columns:
                yield number, dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
    except csv.Error as error:
        raise ValueError(f"{path}, line {start + 1 + reader.line_num}: {error}") from error


def find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:50]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:9999]], delimiter=delimiter, skipinitialspace=True))
            columns = list(map(column_name, cells))
            if set(SIDES) <= set(columns):
                if repeated := [name for name in columns if name and columns.count(name) > 1]:
                    raise ValueError(f"{path}, line {index + 1}: there are two columns named {repeated[0]}")
                return index, delimiter, columns
    raise ValueError(f"{path}: no line names the columns before and after")


def column_name(cell: str) -> str:
    """`Before X-min` is `before_xmin`, and `before_file_name` is `before`."""
    name = re.sub(r"[\W_]+", "_", cell.lower()).strip("_")
    return re.sub(r"_(file_?name|file|path|image|photo)$", "", re.sub(r"([xy])_(min|max)$", r"\1\2", name))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The point or comma, if the numbers use one where no thousands separator could stand."""
    found = (re.fullmatch(r"(?:\d{3,}|0)([.,])\d+|\d+([.,])(?:\d\d?|\d{4,})", cell) for cell in cells)
    marks = {match[1] or match[2] for match in found if match}
    return marks.pop() if len(marks) == 1 else None


def parse_pixels(cell: str, mark: str | None) -> float:
    number = re.sub(r"[\s']|px$", "", unicodedata.normalize("NFKC", cell)).replace("\N{MINUS SIGN}", "-")
    if grouped := re.fullmatch(r"([1-9]\d?)([.,])(\d{3})([.,]\d+)?", number):
        whole, separator, group, fraction = grouped.groups("")
        if not fraction and mark is None:
            raise ValueError(f"{cell} could be {whole}{group} or about {whole}: write it without a thousands separator")
        if fraction or separator != mark:
            number = whole + group + fraction
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", number):
        raise ValueError(f'"{cell}" is not a number of pixels')
    return float(number.replace(",", "."))


def find_file(folder: Path, name: str) -> Path:
    """Windows writes backslashes, and a Mac stores accents apart from their letters."""
    for spelling in name, *(unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD")):
        if (folder / spelling).is_file():
            return folder / spelling
    raise FileNotFoundError(f"{folder / name}: no such file")
