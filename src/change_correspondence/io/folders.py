"""The photos in a folder."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from .images import RAW_SUFFIXES, date_taken

PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif", ".tif", ".tiff"),
    *(".bmp", ".gif", ".jp2", ".ppm", ".pgm"),
}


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


def in_time_order(photos: Iterable[str]) -> list[str]:
    """By the dates that the camera wrote if all have one, and else by name, with 2 before 10."""
    by_name = sorted(photos, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    dates = {photo: date for photo in by_name if (date := date_taken(photo))}
    return sorted(by_name, key=dates.__getitem__) if len(dates) == len(by_name) else by_name


def name_key(path: Path) -> str:
    """A photo's name without its extension and case, however its accents are stored."""
    return unicodedata.normalize("NFC", path.with_suffix("").as_posix()).casefold()
