"""Reads the frames of a video file or a stream, with their times."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import av
import numpy as np
from tqdm import tqdm

from ..geometry import Size
from .frames import Gap, TimedFrame
from .pixels import check_pixel_count
from .privacy import has_scheme, shareable

TIMEOUT_SECONDS = 15
RETRY_SECONDS = (0.5, 1, 2, 4, 8, 16, 30)
MOST_MISSING_SECONDS = 1.5  # files overstate their length a little


def video_frames(source: str | os.PathLike, shows_progress: bool = False) -> Iterator[TimedFrame | Gap]:
    """Times count from the first frame. A stream that drops is opened again, after a `Gap`."""
    source = os.fspath(source)
    name = shareable(source) if has_scheme(source) else source
    reader = Reader(source, name, shows_progress)
    yield from reader.frames(offset=0)
    while has_scheme(source) and not reader.is_complete:
        dropped_at, last_time = time.monotonic(), reader.last_time
        yield Gap(last_time)
        for pause in RETRY_SECONDS:
            time.sleep(pause)
            try:
                yield from reader.frames(offset=last_time + time.monotonic() - dropped_at)
            except ValueError:
                continue
            break
        else:
            raise ValueError(f"{name}: the stream dropped after {last_time:.0f} seconds, and did not come back")


class Reader:
    def __init__(self, source: str, name: str, shows_progress: bool) -> None:
        self.source, self.name, self.shows_progress = source, name, shows_progress
        self.last_time, self.is_complete = 0.0, False

    def frames(self, offset: float) -> Iterator[TimedFrame]:
        """Errors are raised `from None`, as FFmpeg's own messages hold the address with its password."""
        try:
            container = av.open(self.source, timeout=TIMEOUT_SECONDS)
        except av.InvalidDataError:
            raise ValueError(f"{self.name}: not a video in a known format, or one that was cut short") from None
        except av.FFmpegError as error:
            raise ValueError(f"{self.name}: {error.strerror}") from None
        with container:
            if not container.streams.video or container.format.name.endswith(("_pipe", "image2", "tty")):
                raise ValueError(f"{self.name}: not a video")
            stream = container.streams.video[0]
            length = declared_length(container)
            read = None
            with tqdm(
                total=length and round(length), unit="s", leave=False, disable=None if self.shows_progress else True
            ) as bar:
                for read, frame in timed(container, stream):
                    self.last_time = offset + read
                    bar.update(int(read) - bar.n)
                    yield TimedFrame(self.last_time, upright_size(frame), partial(upright_pixels, frame))
                    read += float(frame.duration * stream.time_base) if stream.time_base else 0
        if read is None:
            raise ValueError(f"{self.name}: no frame of it could be decoded")
        self.is_complete = length is not None
        if length and read < length - MOST_MISSING_SECONDS:
            raise ValueError(f"{self.name}: only {read:.0f} of its {length:.0f} seconds could be read")


def length_of(path: str) -> float | None:
    """In seconds; None if the file does not say, or is no video."""
    with suppress(av.FFmpegError, IndexError), av.open(path) as container:
        return declared_length(container)
    return None


def declared_length(container: av.container.InputContainer) -> float | None:
    """Of the picture, as the sound may go on for longer."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if tag := stream.metadata.get("DURATION"):  # where Matroska keeps it
        hours, minutes, seconds = map(float, tag.split(":"))
        return 3600 * hours + 60 * minutes + seconds
    return container.duration / av.time_base if container.duration else None


def timed(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[tuple[float, av.VideoFrame]]:
    """A damaged packet is passed over, and a broken connection ends the frames."""
    stream.cctx.thread_type = "AUTO"
    start, usual_step = None, 1 / float(stream.guessed_rate or 25)
    seconds = -usual_step
    try:
        for packet in container.demux(stream):
            for frame in decoded(packet):
                check_pixel_count(frame.width * frame.height)
                if frame.time is None:
                    seconds += usual_step
                else:
                    if start is None or frame.time - start < seconds:  # recordings that were joined start anew
                        start = frame.time - seconds - usual_step
                    seconds = frame.time - start
                yield seconds, frame
    except av.FFmpegError:
        return


def decoded(packet: av.Packet) -> list[av.VideoFrame]:
    try:
        return packet.decode()  # type: ignore[return-value]
    except av.InvalidDataError:
        return []


def quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def upright_size(frame: av.VideoFrame) -> Size:
    return (frame.height, frame.width) if quarter_turns(frame) % 2 else (frame.width, frame.height)


def upright_pixels(frame: av.VideoFrame, size: Size) -> np.ndarray:
    turns = quarter_turns(frame)
    width, height = size[::-1] if turns % 2 else size
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(pixels, turns))
