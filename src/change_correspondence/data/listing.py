"""Which photos to compare: two folders matched by name, one reference against a folder, or a CSV of pairs."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..io.downloads import is_url
from ..io.folders import list_photos, name_key
from ..io.tables import find_file, read_table
from ..result import SIDES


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


def others_than(reference: str, folder: Path) -> list[str]:
    itself = Path(reference).resolve()
    return [str(photo) for photo in list_photos(folder) if photo.resolve() != itself]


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
