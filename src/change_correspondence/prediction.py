"""What a model said about one pair, and the geometry that carries it between the frames and the photos."""

from dataclasses import dataclass

import cv2
import numpy as np

from .geometry import (
    Size,
    bounds,
    box_area,
    box_corners,
    clip_boxes,
    local_scale,
    project_boxes,
    project_points,
    size_of,
)
from .matching.pairing import Candidate, Change

OUTLINE_SAMPLES = 24
FLOW_NOISE_PIXELS = 6
MIN_SHARED = 0.3  # of a box, in view of the other photo


@dataclass
class Prediction:
    """One pair's rows of the processor's output and of the model's, as arrays. Axis 0 is the view."""

    pixel_mask: np.ndarray
    homography: np.ndarray
    frame_transforms: np.ndarray
    photo_sizes: np.ndarray
    is_blank: np.ndarray
    min_size: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    embeddings: np.ndarray | None = None
    masks: np.ndarray | None = None
    flow: np.ndarray | None = None
    visibility: np.ndarray | None = None

    @property
    def matrix(self) -> np.ndarray | None:
        return self.homography if np.isfinite(self.homography).all() else None

    @property
    def frame_size(self) -> Size:
        return size_of(self.pixel_mask)

    def photo_size(self, side: int) -> Size:
        return int(self.photo_sizes[side, 0]), int(self.photo_sizes[side, 1])

    def across(self, side: int) -> np.ndarray:
        """The homography from this view's frame to the other's: the identity if they are aligned, or none fits."""
        if self.matrix is None:
            return np.eye(3)
        forward = self.frame_transforms[1] @ self.matrix @ np.linalg.inv(self.frame_transforms[0])
        return np.linalg.inv(forward) if side else forward

    def sample(self, grid: np.ndarray, boxes: np.ndarray, samples: int) -> np.ndarray:
        """`(n, samples, samples)` values under `(n, 4)` boxes, from a grid that spans the frame."""
        steps = (np.arange(samples) + 0.5) / samples
        corners = boxes * np.tile(np.divide(size_of(grid), self.frame_size), 2) - 0.5
        x, y = (corners[:, [i]] + steps * (corners[:, [i + 2]] - corners[:, [i]]) for i in (0, 1))
        x, y = (axis.astype(np.float32).reshape(-1, samples) for axis in np.broadcast_arrays(x[:, None], y[..., None]))
        return cv2.remap(grid, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(-1, samples, samples)

    def candidates(self, side: int, lowest_score: float) -> list[Candidate]:
        boxes, scores = clip_boxes(self.boxes[side].astype(float), self.frame_size), self.scores[side]
        (kept,) = np.nonzero((scores >= lowest_score) & (scores > 0) & (box_area(boxes) >= 1))
        if not len(kept):
            return []
        boxes = boxes[kept]
        places = project_boxes(boxes, self.across(side))
        is_shared = box_area(clip_boxes(places, self.frame_size)) > MIN_SHARED * box_area(places)
        if self.flow is not None:
            shifts = np.stack([self.sample(axis, boxes, 3).mean((1, 2)) for axis in self.flow[side]], -1)
            # The flow is coarse: it only corrects what is clearly more than its own error.
            trust = np.clip(np.linalg.norm(shifts, axis=-1, keepdims=True) / FLOW_NOISE_PIXELS - 1, 0, 1)
            places += np.tile(shifts * trust, 2)
        embeddings = [None] * len(kept) if self.embeddings is None else self.embeddings[side][kept]
        rows = zip(kept.tolist(), scores[kept].tolist(), boxes, places, is_shared.tolist(), embeddings, strict=True)
        return [Candidate(side, *row) for row in rows]

    def outline(self, candidate: Candidate) -> np.ndarray:
        """Points that trace the object, in shares of its box. In a turned view they give a tighter box than corners."""
        if self.masks is not None:
            mask = self.sample(self.masks[candidate.side], candidate.box[None], OUTLINE_SAMPLES)[0]
            points = np.argwhere(mask >= 0.5 * mask.max())[:, ::-1]
            if (extent := np.ptp(points, axis=0)).min() >= OUTLINE_SAMPLES / 2:
                return (points - points.min(0)) / extent
        return box_corners(np.array([0.0, 0, 1, 1]))

    def photo_box(self, candidate: Candidate, side: int) -> np.ndarray:
        """The candidate or its place, in pixels of photo `side`. It is a pixel wide and high even at the edge."""
        box = candidate.box if side == candidate.side else candidate.place
        points = box[:2] + self.outline(candidate) * (box[2:] - box[:2])
        box = bounds(project_points(points, np.linalg.inv(self.frame_transforms[side])))
        low = box[:2].clip(0, self.photo_sizes[side] - 1)
        return np.concatenate([low, box[2:].clip(low + 1, self.photo_sizes[side])])

    def photo_boxes(self, change: Change) -> np.ndarray:
        return np.stack([self.photo_box(source, side) for side, source in enumerate(change.sources)])

    def recognised(self) -> np.ndarray:
        """For each view, the share of the frame's shared part that the model also finds in the other."""
        if self.visibility is None:
            return np.ones(2)
        cells = size_of(self.visibility[0])
        valid = cv2.resize(self.pixel_mask.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        return ((self.visibility > 0.5 * valid) * valid).sum((1, 2)) / max(valid.sum(), 1e-6)

    def pixels_of_before(self, working_pixels: float) -> float:
        return working_pixels * local_scale(np.linalg.inv(self.frame_transforms[0]), np.divide(self.frame_size, 2))
