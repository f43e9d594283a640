"""Turns a stored pair into what training needs: aligned, no larger than necessary, and boxed in both photos."""

from dataclasses import replace

import cv2
import numpy as np

from ..data.schema import LabelledChange, LabelledPair
from ..geometry import clip_boxes, mean_side, project_boxes, rescale, resizing, scaling, size_of
from ..matching.alignment import align
from ..models.configuration import DetectorConfig

SPARE_RESOLUTION = 1.3


def prepared(config: DetectorConfig, pair: LabelledPair) -> LabelledPair:
    side = min(mean_side(size_of(photo)) for photo in (pair.before, pair.after))
    if (factor := SPARE_RESOLUTION * config.working_size / side) < 1:
        pair = shrunk(pair, factor)
    if pair.homography is None and pair.flow is None:
        pair = replace(pair, homography=align(pair.before, pair.after).homography)
    return replace(pair, changes=[boxed_in_both(change, pair) for change in pair.changes])


def shrunk(pair: LabelledPair, factor: float) -> LabelledPair:
    def mask(image: np.ndarray) -> np.ndarray:
        return rescale(image * np.uint8(255), factor) > 127

    def scaled(points: np.ndarray | None) -> np.ndarray | None:
        return None if points is None else points * factor

    matrix, after = scaling(factor, factor), rescale(pair.after, factor)
    first, second = (None if each is None else mask(each) for each in pair.masks)
    homography = pair.homography
    return replace(
        pair,
        before=rescale(pair.before, factor),
        after=after,
        changes=[LabelledChange(x.kind, *map(scaled, (x.box_before, x.box_after, x.outline))) for x in pair.changes],
        homography=None if homography is None else matrix @ homography @ np.linalg.inv(matrix),
        flow=None if pair.flow is None else cv2.resize(pair.flow, size_of(after)) * factor,
        object_masks=pair.object_masks and (mask(pair.object_masks[0]), mask(pair.object_masks[1])),
        masks=(first, second),
        ignore=(pair.ignore[0] * factor, pair.ignore[1] * factor),
    )


def boxed_in_both(change: LabelledChange, pair: LabelledPair) -> LabelledChange:
    """Without a homography the missing box would be a guess, which is made only if the object itself is there."""
    sizes = size_of(pair.before), size_of(pair.after)
    missing = int(change.box_after is None)
    if change.boxes[missing] is not None or (pair.homography is None and not change.shows_object(missing)):
        return change
    forward = resizing(*sizes) if pair.homography is None else pair.homography
    known = change.boxes[1 - missing]
    assert known is not None
    guess = clip_boxes(project_boxes(known, forward if missing else np.linalg.inv(forward)), sizes[missing])
    return replace(change, box_after=guess) if missing else replace(change, box_before=guess)
