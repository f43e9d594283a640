"""One HTML file, with its pictures inside, that tells a reader what changed in many pairs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..findings import findings
from ..geometry import box_area
from ..io.files import replacing
from ..io.images import ImageError
from .pages import template
from .pictures import CloseUp, PairPictures, thumbnail

VERDICT_TITLES = {
    "changed": "Changed",
    "not_comparable": "Not comparable",
    "error": "Errors",
    "unpaired": "Without a partner",
    "unchanged": "Unchanged",
}
TO_RETAKE = ("not_comparable", "error", "unpaired")
MOST_LISTED = 10
CHANGED_SIDE, OTHER_SIDE = 440, 240
MOST_PICTURED = 2000  # browsers struggle with more
DRAWN_TOGETHER = 16


@dataclass
class Item:
    """One pair, or one moment of a timeline. Every word in it is fit to be shared."""

    title: str
    result: Any  # a `Result`; or only a `verdict` and a `reason`, if nothing was compared
    photos: tuple[str | None, str | None]  # where to read them
    captions: tuple[str | None, str | None]

    @property
    def verdict(self) -> str:
        return self.result["verdict"]

    @property
    def amount(self) -> tuple[int, float]:
        """How much changed: the number of things, and then their area in cells of the smallest change."""
        if self.verdict != "changed":
            return 0, 0
        found = findings(self.result)
        area = box_area(np.array([finding.boxes[0] for finding in found])).sum()
        return len(found), float(area / self.result["min_size"] ** 2)


class Shown(NamedTuple):
    overviews: Sequence[str | None] = (None, None)
    flipped: str | None = None
    close_ups: Sequence[CloseUp] = ()


def write_report(path: Path, items: list[Item], title: str, settings: Mapping[str, Any], is_timeline: bool) -> None:
    """A timeline keeps its order. Otherwise what changed most comes first."""
    by_amount = sorted(items, key=lambda item: item.amount, reverse=True)
    if not is_timeline:
        items = sorted(by_amount, key=lambda item: list(VERDICT_TITLES).index(item.verdict))
    numbers = {id(item): number for number, item in enumerate(items, 1)}
    changed = [item for item in (items if is_timeline else by_amount) if item.verdict == "changed"]
    page = template("report.html").stream(
        title=title,
        is_timeline=is_timeline,
        counts=Counter(item.verdict for item in items),
        verdict_titles=VERDICT_TITLES,
        highlights=[(numbers[id(item)], item) for item in (changed if is_timeline else changed[:MOST_LISTED])],
        to_retake=[(numbers[id(item)], item) for item in items if item.verdict in TO_RETAKE],
        cards=with_pictures(items),
        most_pictured=MOST_PICTURED,
        settings=settings,
    )
    with replacing(path) as partial:
        page.dump(str(partial), "utf-8", errors="replace")


def with_pictures(items: list[Item]) -> Iterator[tuple[Item, Shown]]:
    """A few at a time, so that memory stays level."""
    with ThreadPoolExecutor(2) as pool:
        for some in batched(items[:MOST_PICTURED], DRAWN_TOGETHER, strict=False):
            yield from zip(some, pool.map(shown, some), strict=True)
    yield from ((item, Shown()) for item in items[MOST_PICTURED:])


def shown(item: Item) -> Shown:
    before, after = item.photos
    if item.verdict == "changed" and before and after:
        try:
            pictures = PairPictures((before, after), item.result, CHANGED_SIDE)
        except ImageError:  # a photo has gone since
            return Shown()
        return Shown(pictures.overviews(), pictures.flipped(), pictures.close_ups())
    return Shown([small_picture(photo) for photo in item.photos])


def small_picture(photo: str | None) -> str | None:
    try:
        return thumbnail(photo, OTHER_SIDE) if photo else None
    except ImageError:
        return None
