"""Turns frames into events: lasting changes, and the times when the camera could not see."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..geometry import Size, mean_side, resize, resizing, warp
from ..io.frames import Gap, TimedFrame, folder_frames, given_frames
from ..matching.keypoints import View
from ..postprocess.analysis import Analysis
from ..postprocess.conclusion import reported_ignore
from ..postprocess.options import PostprocessOptions
from ..postprocess.verdict import FLAWS
from ..preprocess.fitness import Flaw, find_flaw
from ..preprocess.options import PreprocessOptions
from ..result import Cause, Event, carried
from .scene import Scene, Sighting
from .steadying import Steadied, small_copy

SAMPLES_A_HOLD = 10
THOROUGH_EVERY = 4  # samples; while nothing seems to alter, the slower checks run only this often
USUAL_SIDE = 520  # frames are kept at this many pixels squared, unless `min_size` asks for more
TURNED_AWAY = "The camera no longer shows the same place: it may be covered, or turned away."


class PicturedEvent(NamedTuple):
    """The pictures have the frames' size. Those of a change are medians, so they show no passers-by."""

    event: Event
    before: np.ndarray | None
    after: np.ndarray | None


def frames_of(source: Any, shows_progress: bool = False) -> Iterator[TimedFrame | Gap]:
    if not isinstance(source, str | os.PathLike):
        return given_frames(source)
    if os.path.isdir(source):
        return folder_frames(Path(source))
    from ..io.video import video_frames  # the decoder is slow to import

    return video_frames(source, shows_progress)


class Watcher:
    """`analyse` is the pipeline's, and the options are in the pixels of the frames."""

    def __init__(
        self,
        analyse: Callable[..., Analysis],
        hold: float,
        preprocess: PreprocessOptions,
        postprocess: PostprocessOptions,
    ) -> None:
        if not 0 <= hold < math.inf:
            raise ValueError(f"hold must be a number of seconds from 0, not {hold}")
        self.analyse_pair, self.hold, self.preprocess, self.postprocess = analyse, hold, preprocess, postprocess
        self.size: Size = (0, 0)
        self.scene: Scene | None = None
        self.first_frames: list[Steadied] = []
        self.samples, self.seconds = 0, 0.0
        self.flaw: Flaw | None = None
        self.blind_since: float | None = None
        self.has_told_of_blindness = False

    def __call__(self, frames: Iterable[TimedFrame | Gap]) -> Iterator[PicturedEvent]:
        due = -math.inf
        for frame in frames:
            if isinstance(frame, Gap):
                yield PicturedEvent(refusal(frame.seconds, "gap", frame.reason), None, None)
            elif frame.seconds >= due - 1e-6:
                if due == -math.inf:
                    self.begin(frame.size)
                due = frame.seconds + self.hold / SAMPLES_A_HOLD
                yield from self.look(frame.seconds, frame.pixels(self.kept_size))
        if self.scene is None and not self.has_told_of_blindness:
            reason = f"The video ended within the {self.hold:g} seconds that a change must last."
            yield PicturedEvent(refusal(0, "nothing_to_compare", reason), None, None)

    def begin(self, size: Size) -> None:
        factor = 1 if self.preprocess.min_size else min(1, USUAL_SIDE / mean_side(size))
        self.size, self.kept_size = size, (round(size[0] * factor), round(size[1] * factor))
        self.ignored = self.postprocess.ignore.mask(size) if self.postprocess.ignore else None

    def look(self, seconds: float, pixels: np.ndarray) -> Iterator[PicturedEvent]:
        if self.scene is None and self.first_frames and seconds >= self.first_frames[0].seconds + self.hold:
            may_move = not (isinstance(self.preprocess.alignment, str) and self.preprocess.alignment == "fixed")
            self.scene = Scene(self.first_frames, self.hold, self.analyse, may_move)
        self.samples, self.seconds = self.samples + 1, seconds
        is_thorough = self.samples % THOROUGH_EVERY == 1
        frame: Steadied | None
        if self.scene:
            frame = self.scene.steadier(seconds, pixels, may_search=is_thorough or self.blind_since is None)
        else:
            frame = Steadied(seconds, pixels, small_copy(pixels), np.eye(3))
        if is_thorough or (frame is None) != (self.blind_since is not None):
            self.flaw = flaw_of(pixels, is_aligned=frame is not None)
        if frame is None or self.flaw:
            yield from self.while_blind(seconds, pixels, self.flaw)
            return
        if self.scene and self.has_told_of_blindness:
            self.scene.history.clear()
        self.blind_since, self.has_told_of_blindness = None, False
        if self.scene:
            yield from map(self.pictured, self.scene.add(frame))
        else:
            self.first_frames.append(frame)

    def while_blind(self, seconds: float, pixels: np.ndarray, flaw: Flaw | None) -> Iterator[PicturedEvent]:
        if self.blind_since is None:
            self.blind_since = seconds
        if not self.has_told_of_blindness and seconds - self.blind_since >= self.hold - 1e-6:
            self.has_told_of_blindness = True
            reason = f"The view is {FLAWS[flaw]}." if flaw else TURNED_AWAY
            before = resize(self.scene.reference, self.size) if self.scene else None
            event = refusal(self.blind_since, flaw or "too_little_shared", reason)
            yield PicturedEvent(event, before, resize(pixels, self.size))

    def analyse(self, before: np.ndarray, after: np.ndarray) -> Analysis:
        options = vars(self.postprocess) | {"alignment": "fixed", "min_size": self.preprocess.min_size}
        if self.ignored is not None:
            options["ignore"] = cv2.resize(self.ignored.astype(np.uint8), self.kept_size) > 0
        return self.analyse_pair((before, after), **options)

    def pictured(self, sighting: Sighting) -> PicturedEvent:
        """With its boxes in the frames' own pixels."""
        result, enlarged = sighting.result, resizing(self.kept_size, self.size)
        to_frames = {"before": enlarged, "after": enlarged @ sighting.homography}

        def in_frames(entry: Any) -> Any:
            return entry | {
                f"box_{side}": carried(entry[f"box_{side}"], to_frames[side], self.size) for side in to_frames
            }

        changes = [result["changes"][row] for row in sighting.rows]
        moves = [
            move
            for move in result["moves"]
            if any(x["box_before"] == move["box_before"] and x["kind"] != "added" for x in changes)
            and any(x["box_after"] == move["box_after"] and x["kind"] != "removed" for x in changes)
        ]
        event: Any = {"time": round(sighting.seconds, 3)} | result
        event["changes"], event["moves"] = list(map(in_frames, changes)), list(map(in_frames, moves))
        event["top_score"] = changes[0]["score"]
        event["min_size"] = math.ceil(result["min_size"] * enlarged[0, 0])
        event["alignment"] = result["alignment"] | {"matrix": (to_frames["after"] @ np.linalg.inv(enlarged)).tolist()}
        if self.ignored is not None and self.ignored.any():
            event["ignored"] = reported_ignore(self.ignored)
        if "masks" in result:
            masks = {side: warp(np.asarray(mask), to_frames[side], self.size) for side, mask in result["masks"].items()}
            event["masks"] = {side: Image.fromarray((mask > 127) * np.uint8(255)) for side, mask in masks.items()}
        return PicturedEvent(
            event, resize(sighting.before, self.size), warp(sighting.after, to_frames["after"], self.size)
        )


def flaw_of(pixels: np.ndarray, is_aligned: bool) -> Flaw | None:
    return find_flaw(pixels, View(pixels).grey, is_aligned)


def refusal(seconds: float, cause: Cause, reason: str) -> Event:
    return {
        "time": round(seconds, 3),
        "verdict": "not_comparable",
        "changes": [],
        "moves": [],
        "cause": cause,
        "reason": reason,
        "top_score": 0.0,
        "min_size": 0,
        "alignment": {"matrix": None, "overlap_before": 0.0, "overlap_after": 0.0},
    }
