"""The pixels of the reported changes, at each photo's own resolution."""

import cv2
import numpy as np

from ..geometry import box_mapping, clip_boxes, resizing, size_of, translation, warp
from ..result import Change
from .prediction import ModelChange, Prediction

LEVEL = 0.45  # of a change's highest mask value
BOX_MARGIN = 2  # working pixels


def change_mask(prediction: Prediction, changes: list[Change], side: int, tells_kind: bool) -> np.ndarray:
    """A boolean mask on photo `side` of its changed objects, and of the places of those that it lacks."""
    if prediction.masks is None:
        raise ValueError("return_masks needs a model that gives masks, and this one gives only boxes")
    size = prediction.frame_size
    canvas = np.zeros(size[::-1], np.float32)
    for match in (change.match for change in changes if isinstance(change, ModelChange)):
        # Where a model masks only a view's own objects, a replacement needs the masks of both views.
        for source in {x.side: x for x in (match.sources if tells_kind else [match.sources[side]])}.values():
            grid, box = prediction.masks[source.side], source.box if source.side == side else source.place
            left, top, right, bottom = (
                clip_boxes(box + np.repeat([-BOX_MARGIN, BOX_MARGIN], 2), size).round().astype(int)
            )
            if right > left and bottom > top:
                to_frame = box_mapping(source.box, box) @ resizing(size_of(grid), size)
                window = canvas[top:bottom, left:right]
                values = warp(grid, translation(-left, -top) @ to_frame, size_of(window), cv2.BORDER_REPLICATE)
                np.maximum(window, values / max(values.max(), 1e-6), out=window)
    levels = cv2.convertScaleAbs(canvas, alpha=255)
    mask = warp(levels, prediction.geometry.to_photo(side), prediction.geometry.photo_sizes[side]) > 255 * LEVEL
    for change in changes:
        if not isinstance(change, ModelChange):  # it is known only as a box
            left, top, right, bottom = change.boxes[side].round().astype(int)
            mask[top:bottom, left:right] = True
    return mask
