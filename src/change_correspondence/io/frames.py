"""Frames with their times, from stills or from whatever a program supplies."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..geometry import Size, resize, size_of
from .folders import in_time_order, list_photos
from .images import ImageError, ImageInput, date_taken, load_image


class TimedFrame(NamedTuple):
    seconds: float
    size: Size
    pixels: Callable[[Size], np.ndarray]  # called only for the frames that are used


class Gap(NamedTuple):
    """From this time on, frames are missing."""

    seconds: float
    reason: str = "The stream dropped, so nothing could be seen until it came back."


def given_frames(frames: Iterable[tuple[float, ImageInput]]) -> Iterator[TimedFrame]:
    last = -math.inf
    for entry in frames:
        if not isinstance(entry, tuple | list) or len(entry) != 2:
            raise ValueError("watch takes a video, a folder, or an iterable of (seconds, image)")
        if not last <= (seconds := float(entry[0])):
            raise ValueError(f"frames must come in time order, but {seconds:g} follows {last:g}")
        last, pixels = seconds, load_image(entry[1])
        yield TimedFrame(seconds, size_of(pixels), partial(resize, pixels))


def folder_frames(folder: Path) -> Iterator[TimedFrame | Gap]:
    """Times come from the dates that the camera wrote. Without them, the stills count as one a second."""
    photos = in_time_order(map(str, list_photos(folder)))
    if not photos:
        raise ValueError(f"there are no photos in {folder}")
    dates = list(filter(None, map(date_taken, photos)))
    is_dated = len(dates) == len(photos) and dates[-1] > dates[0]
    for index, photo in enumerate(photos):
        seconds = (dates[index] - dates[0]).total_seconds() if is_dated else index
        try:
            yield from given_frames([(seconds, photo)])
        except ImageError:
            yield Gap(seconds, f"{Path(photo).name} could not be read.")
