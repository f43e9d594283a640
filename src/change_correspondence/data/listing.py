"""Which photos to compare: two folders matched by name, one reference against a folder, or a CSV of pairs."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..io.images import RAW_SUFFIXES, date_taken, is_url
from ..io.tables import find_file, read_table
from ..result import SIDES

PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif", ".tif", ".tiff"),
    *(".bmp", ".gif", ".jp2", ".ppm", ".pgm"),
}


class ListedPair(NamedTuple):
    """Two paths or URLs; or one that has no partner; or the `problem` that keeps them from being compared."""

    before: str | None
    after: str | None
    problem: str | None = None

    @property
    def is_whole(self) -> bool:
        return bool(self.before and self.after and not self.problem)


def list_pairs(first: str, second: str | None) -> list[ListedPair]:
    if second is None:
        pairs = table_pairs(Path(first))
    elif os.path.isdir(first) and os.path.isdir(second):
        pairs = matched_pairs(Path(first), Path(second))
    elif os.path.isdir(first):
        pairs = [ListedPair(photo, second) for photo in others_than(second, Path(first))]
    else:
        pairs = [ListedPair(first, photo) for photo in others_than(first, Path(second))]
    if not pairs:
        raise ValueError(f"there are no photos to compare in {' and '.join(filter(None, (first, second)))}")
    return pairs


def list_photos(folder: Path) -> list[Path]:
    """In its subfolders too, even linked ones. Hidden files, such as a Mac leaves on a card, are passed over.

    A RAW file is listed unless it has a twin in another format, so that it is reported rather than left out.
    """
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder}: no such folder")
    return sorted(photos_under(folder, frozenset()))


def photos_under(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link leads back up
        return
    paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    readable = {name_key(path) for path in paths if path.suffix.lower() in PHOTO_SUFFIXES}
    for path in paths:
        suffix = path.suffix.lower()
        if path.is_dir():
            yield from photos_under(path, above | {real})
        elif suffix in PHOTO_SUFFIXES or (suffix in RAW_SUFFIXES and name_key(path) not in readable):
            yield path


def others_than(reference: str, folder: Path) -> list[str]:
    itself = Path(reference).resolve()
    return [str(photo) for photo in list_photos(folder) if photo.resolve() != itself]


def in_time_order(photos: Iterable[str]) -> list[str]:
    """By the dates that the camera wrote if all have one, and else by name, with 2 before 10."""
    by_name = sorted(photos, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    dates = {photo: date for photo in by_name if (date := date_taken(photo))}
    return sorted(by_name, key=dates.__getitem__) if len(dates) == len(by_name) else by_name


def name_key(path: Path) -> str:
    """A photo's name without its extension and case, however its accents are stored."""
    return unicodedata.normalize("NFC", path.with_suffix("").as_posix()).casefold()


def name_groups(folder: Path) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for photo in list_photos(folder):
        groups[name_key(photo.relative_to(folder))].append(photo)
    return groups


def photos_by_name(folder: Path) -> dict[str, Path]:
    groups = name_groups(folder)
    if clash := next((photos for photos in groups.values() if len(photos) > 1), None):
        raise ValueError(f"{clash[0]} and {clash[1]} have the same name")
    return {name: photos[0] for name, photos in groups.items()}


def matched_pairs(*folders: Path) -> list[ListedPair]:
    earlier, later = map(name_groups, folders)
    pairs = []
    for name in sorted(earlier.keys() | later.keys()):
        befores, afters = earlier[name], later[name]
        if len(befores) == len(afters) == 1:
            pairs.append(ListedPair(str(befores[0]), str(afters[0])))
            continue
        # Among several of one name, only the very same file name is a match.
        unused = {photo.name: photo for photo in afters}
        for photo in befores:
            if partner := unused.pop(photo.name, None):
                pairs.append(ListedPair(str(photo), str(partner)))
            else:
                pairs.append(ListedPair(str(photo), None))
        pairs += [ListedPair(None, str(x)) for x in unused.values()]
    return pairs


def table_pairs(path: Path) -> list[ListedPair]:
    """Paths count from the table's folder. A pair that is listed twice is compared once."""

    def locate(name: str) -> str | None:
        if not name or is_url(name):
            return name or None
        with suppress(OSError):
            return str(find_file(path.parent, name))
        return str(path.parent / name)  # reading it reports the problem

    pairs = []
    for number, cells in read_table(path):
        missing = [side for side in SIDES if not cells[side]]
        problem = f"{path}, line {number}: there is no {missing[0]} photo" if missing else None
        pairs.append(ListedPair(locate(cells["before"]), locate(cells["after"]), problem))
    return list(dict.fromkeys(pairs))
