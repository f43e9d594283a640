"""Watches a video, and keeps its events, their pictures and a timeline in a folder."""

import json
import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from PIL import Image

from ..engine.comparer import Comparer
from ..io.files import check_new
from ..io.images import save_image
from ..io.privacy import shareable
from ..reports.report import Item
from ..result import SIDES, Event
from ..watching.events import PicturedEvent, frames_of
from .report import write_files

EVENTS_FILE, PICTURES_FOLDER = "events.jsonl", "pictures"


def watch_into(
    pipe: Comparer,
    source: Any,
    output: str | Path | None,
    hold: float = 5,
    title: str | None = None,
    on_event: Callable[[Event], None] = lambda event: None,
) -> None:
    """`output` is a new folder. Whatever ends the run, it keeps all that was found, and gets a report of that."""
    folder = Path(output) if output else None
    if folder:
        check_new(folder)
    watcher = pipe.watcher(hold)
    items: list[Item] = []
    try:
        for pictured in watcher(frames_of(source, shows_progress=True)):
            if folder:
                items.append(keep(folder, len(items) + 1, pictured))
            on_event(pictured.event)
    finally:
        if folder and (items or watcher.samples):  # a source that never opened leaves no folder
            folder.mkdir(parents=True, exist_ok=True)
            (folder / EVENTS_FILE).touch()
            name = shareable(os.fspath(source)) if isinstance(source, str | os.PathLike) else None
            settings = {
                "source": name,
                "watched_until": clock(watcher.seconds),
                "hold": hold,
                "threshold": pipe.threshold,
            }
            items.sort(key=lambda item: item.result["time"])
            write_files(folder, items, title, settings, is_timeline=True)


def keep(folder: Path, number: int, pictured: PicturedEvent) -> Item:
    (folder / PICTURES_FOLDER).mkdir(parents=True, exist_ok=True)
    names: dict[str, str | None] = dict.fromkeys(SIDES)
    for side, pixels in zip(SIDES, (pictured.before, pictured.after), strict=True):
        if pixels is not None:
            names[side] = name = f"{PICTURES_FOLDER}/{number:05}_{side}.jpg"
            save_image(Image.fromarray(pixels), folder / name)
    with open(folder / EVENTS_FILE, "a", encoding="utf-8") as events:
        print(json.dumps(pictured.event | names), file=events)
    before, after = (name and str(folder / name) for name in names.values())
    return Item(f"At {clock(pictured.event['time'])}", pictured.event, (before, after), (None, None))


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
