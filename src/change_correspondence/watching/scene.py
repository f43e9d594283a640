"""What a camera is known to show, and the lasting changes to it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import project_boxes, resize, resizing, size_of, visible_box
from ..postprocess.analysis import Analysis
from ..preprocess.differences import is_caption
from ..preprocess.residual import in_tones_of
from ..result import Result, reported_boxes
from .lasting import LEAST_SHARE, differs, keeps_its_edges, median, onset, steady_share
from .steadying import Steadied, Steadier, as_grey, is_grey, small_copy

NEW_LIGHT_SHARE = 0.15  # of the view; when this much differs and is no change, the reference is renewed
LEAST_SETTLED = 0.6
DOUBTFUL_SHARE = 0.6  # of the threshold; such a candidate is never taken into the reference
BOX_MARGIN = 0.15


class Sighting(NamedTuple):
    """Changes that began together. `result` compares the two pictures, and `rows` are its changes that count."""

    seconds: float
    result: Result
    rows: list[int]
    before: np.ndarray
    after: np.ndarray
    homography: np.ndarray  # from the pictures to the camera's view now


class Scene:
    """The model runs only when something differs from what it last judged, and has done so for `hold` seconds."""

    def __init__(
        self,
        first: Sequence[Steadied],
        hold: float,
        analyse: Callable[[np.ndarray, np.ndarray], Analysis],
        may_move: bool,
    ) -> None:
        self.hold, self.analyse = hold, analyse
        self.reference = median([frame.pixels for frame in first])
        self.judged = small_copy(self.reference)
        self.settled = steady_share(first, self.judged)  # low where the reference may hold a passer-by
        self.steadier = Steadier(self.reference, may_move)
        self.history, self.began = deque(first), first[0].seconds

    def add(self, frame: Steadied) -> Iterator[Sighting]:
        self.history.append(frame)
        while len(self.history) > 2 and self.history[1].seconds <= frame.seconds - 2 * self.hold:
            self.history.popleft()
        old_enough = [index for index, each in enumerate(self.history) if self.has_lasted(each.seconds)]
        if not old_enough:
            return
        window = list(self.history)[old_enough[-1] :]
        # What has lasted differs in the first and the last frame alike, which is quick to rule out.
        is_new = differs(window[0].small, self.judged) & differs(frame.small, self.judged)
        if not has_patch(is_new):
            return
        typical = median([each.small for each in window])
        steadiness = steady_share(window, typical)
        has_lasted = (steadiness >= LEAST_SHARE) & ~differs(window[0].small, typical)
        if has_patch(is_new & has_lasted & differs(typical, self.judged)):
            yield from self.judge(window, typical, steadiness, has_lasted)

    def has_lasted(self, start: float) -> bool:
        return self.history[-1].seconds - start >= self.hold - 1e-6

    def judge(
        self, window: list[Steadied], typical: np.ndarray, steadiness: np.ndarray, has_lasted: np.ndarray
    ) -> Iterator[Sighting]:
        before, after = self.reference, median([frame.pixels for frame in window])
        is_switch = is_grey(before) != is_grey(after)
        analysis = self.analyse(as_grey(before), as_grey(after)) if is_switch else self.analyse(before, after)
        result = analysis.result()
        to_renew, to_keep = np.zeros((2, *typical.shape[:2]), bool)
        is_new_light = is_switch or differs(typical, small_copy(before)).mean() > NEW_LIGHT_SHARE
        starts: dict[int, float] = {}
        for row, boxes in enumerate(reported_boxes(result)):
            start, place = onset(self.history, before, after, boxes[1]), self.small_window(boxes[1], BOX_MARGIN)
            if start is not None and not self.has_lasted(start):
                to_keep[place], has_lasted[place] = True, False  # it is judged again in a moment
            elif start is not None:
                to_renew[place] = True
                kind = result["changes"][row]["kind"]
                was_passing = self.was_passing(kind, boxes[0], start)
                is_light = (is_new_light or kind == "replaced") and keeps_its_edges(before, after, boxes[1])
                if not (was_passing or is_light or is_caption(boxes[1], size_of(after))):
                    starts[row] = start

        if is_new_light and result["verdict"] != "not_comparable":
            threshold = analysis.options.threshold or analysis.config.threshold
            for boxes in reported_boxes(analysis.result(threshold=DOUBTFUL_SHARE * threshold, candidate_labels=None)):
                place = self.small_window(boxes[1], BOX_MARGIN)
                to_keep[place] |= ~to_renew[place]
            to_renew |= has_lasted & ~to_keep
            self.reference = in_tones_of(
                after, as_grey(before) if is_grey(after) else before, np.ones(after.shape[:2], bool)
            )
        self.renew(to_renew, after, steadiness)
        self.judged = np.where((has_lasted | to_renew)[..., None], typical, self.judged)

        while starts:
            first = min(starts.values())
            rows = [row for row, start in starts.items() if start <= first + self.hold / 4]
            starts = {row: start for row, start in starts.items() if row not in rows}
            yield Sighting(first, result, rows, before, after, window[-1].homography)

    def was_passing(self, kind: str | None, box: np.ndarray, start: float) -> bool:
        """Whether what the reference shows there had never lasted itself."""
        left_at_once = kind == "removed" and start < self.began + self.hold
        return left_at_once or bool(self.settled[self.small_window(box, 0)].mean() < LEAST_SETTLED)

    def renew(self, places: np.ndarray, pixels: np.ndarray, steadiness: np.ndarray) -> None:
        if places.any():
            share = resize(places.astype(np.float32), size_of(pixels))
            self.reference = cv2.blendLinear(pixels, self.reference, share, 1 - share)
            self.settled = np.where(places, steadiness, self.settled)
            self.steadier.follow(self.reference)

    def small_window(self, box: np.ndarray, margin: float) -> tuple[slice, slice]:
        size = size_of(self.judged)
        box = project_boxes(box, resizing(size_of(self.reference), size))
        grown = box + margin * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1])
        left, top, right, bottom = visible_box(grown.round(), size).astype(int)
        return np.s_[top:bottom, left:right]


def has_patch(mask: np.ndarray) -> bool:
    return bool(cv2.erode(mask.view(np.uint8), np.ones((2, 2), np.uint8), borderValue=0).any())
