"""What a model said about one pair, and the geometry that carries it between the frames and the photos."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..geometry import (
    Size,
    bounds,
    box_area,
    box_corners,
    cell_centers,
    clip_boxes,
    inside,
    project_boxes,
    project_points,
    rotation,
    size_of,
    visible_box,
)
from ..models.configuration import DetectorConfig
from ..preprocess.pair import PairGeometry, PreparedPair
from ..result import Change
from .pairing import Candidate, Match

COUNTING_GRID = (32, 32)
MASK_LEVEL = 0.3
OUTLINE_SAMPLES = 24
OUTLINE_GRID = cell_centers((OUTLINE_SAMPLES, OUTLINE_SAMPLES)) / OUTLINE_SAMPLES
FLOW_NOISE_CELLS = 0.375
INSCRIBED = (1 + np.array([rotation(degrees)[:2, 0] for degrees in range(0, 360, 45)])) / 2
MIN_SHARED = 0.3  # of a box, in view of the other photo


@dataclass(frozen=True)
class ModelChange(Change):
    match: Match  # which leads to its masks


@dataclass
class Prediction:
    """One pair's row of the model's output, as arrays whose axis 0 is the view. What a model lacks is None."""

    pair: PreparedPair
    boxes: np.ndarray
    scores: np.ndarray
    embeddings: np.ndarray | None
    masks: np.ndarray | None
    flow: np.ndarray | None
    visibility: np.ndarray | None
    at_site: bool = True  # false if a tuned model left the pair to its starting weights

    @property
    def geometry(self) -> PairGeometry:
        return self.pair.geometry

    @property
    def frame_size(self) -> Size:
        return self.geometry.frame_size

    def sample(self, grid: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The values at `(rows, columns, 2)` points of a grid that spans the frame."""
        x, y = (points * size_of(grid) / self.frame_size - 0.5).astype(np.float32).transpose(2, 0, 1)
        return cv2.remap(grid, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def carry(self, side: int, points: np.ndarray) -> np.ndarray:
        """Where `(rows, columns, 2)` points of one frame are in the other: by the flow, if there is one."""
        if self.flow is None:
            return project_points(points, self.geometry.to_other_view(side))
        shifts = np.stack([self.sample(axis, points) for axis in self.flow[side]], -1)
        # It only corrects what is clearly more than its own error.
        noise = FLOW_NOISE_CELLS * self.frame_size[0] / self.flow.shape[-1]
        return points + shifts * np.clip(np.linalg.norm(shifts, axis=-1, keepdims=True) / noise - 1, 0, 1)

    def in_before(self, points: np.ndarray) -> np.ndarray:
        """Where `(rows, columns, 2)` pixels of the `after` photo are in the `before` photo."""
        carried = self.carry(1, project_points(points, self.geometry.frame_transforms[1]))
        return project_points(carried, self.geometry.to_photo(0))

    def candidates(self, side: int, lowest_score: float) -> list[Candidate]:
        boxes, scores = clip_boxes(self.boxes[side].astype(float), self.frame_size), self.scores[side]
        (kept,) = np.nonzero((scores >= lowest_score) & (scores > 0) & (box_area(boxes) >= 1))
        if not len(kept):
            return []
        boxes = boxes[kept]
        places = project_boxes(boxes, self.geometry.to_other_view(side))
        is_shared = box_area(clip_boxes(places, self.frame_size)) > MIN_SHARED * box_area(places)
        if self.flow is not None:
            places = bounds(self.carry(side, within(boxes[:, None], INSCRIBED)))
        embeddings = [None] * len(kept) if self.embeddings is None else self.embeddings[side][kept]
        rows = zip(kept.tolist(), scores[kept].tolist(), boxes, places, is_shared.tolist(), embeddings, strict=True)
        return [Candidate(side, *row) for row in rows]

    def outline(self, candidate: Candidate) -> np.ndarray:
        """Points that trace the object, in shares of its box. In a turned view they give a tighter box than corners."""
        if self.masks is not None:
            mask = self.sample(self.masks[candidate.side], within(candidate.box, OUTLINE_GRID))
            points = np.argwhere(mask >= 0.5 * mask.max())[:, ::-1]
            if (extent := np.ptp(points, axis=0)).min() >= OUTLINE_SAMPLES / 2:
                return (points - points.min(0)) / extent
        return box_corners(np.array([0.0, 0, 1, 1]))

    def photo_box(self, candidate: Candidate, side: int) -> np.ndarray:
        """The candidate or its place, in pixels of photo `side`."""
        box = candidate.box if side == candidate.side else candidate.place
        points = within(box, self.outline(candidate))
        box = bounds(project_points(points, self.geometry.to_photo(side)))
        return visible_box(box, self.geometry.photo_sizes[side])

    def photo_boxes(self, change: Match) -> np.ndarray:
        return np.stack([self.photo_box(source, side) for side, source in enumerate(change.sources)])

    def counted_cells(self, ignored: np.ndarray | None) -> np.ndarray:
        """`(2, rows, columns)`: how much of each cell both views show, outside the `ignored` mask on `before`."""
        geometry = self.geometry
        cells = COUNTING_GRID if self.visibility is None else size_of(self.visibility[0])
        shown = cv2.resize(geometry.frame_mask.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        centers = cell_centers(cells) * self.frame_size / cells
        landings = np.stack([project_points(centers, geometry.to_other_view(side)) for side in (0, 1)])
        counted = shown * inside(landings, self.frame_size)
        if ignored is not None:
            in_before = project_points(np.stack([centers, landings[1]]), geometry.to_photo(0))
            pixels = in_before.clip(0, np.subtract(size_of(ignored), 1)).astype(int)
            counted *= ~ignored[pixels[..., 1], pixels[..., 0]]
        return counted

    def masked(self, counted: np.ndarray) -> float:
        """The share of the `counted` cells that the model's masks take for changed."""
        if self.masks is None:
            return 0
        is_masked = (self.masks.max(0) > MASK_LEVEL).astype(np.float32)
        shares = cv2.resize(is_masked, size_of(counted[0]), interpolation=cv2.INTER_AREA)
        return float((shares * counted[0]).sum() / counted[0].sum().clip(1e-6))

    def recognised(self, counted: np.ndarray) -> np.ndarray | None:
        """For each view, the share of the `counted` cells that the model also finds in the other."""
        if self.visibility is None:
            return None
        return ((self.visibility > 0.5 * counted) * counted).sum((1, 2)) / counted.sum((1, 2)).clip(1e-6)


def predictions(outputs: Mapping[str, Any], inputs: Mapping[str, Any], config: DetectorConfig) -> list[Prediction]:
    """A batch, split into its pairs. An output that this architecture has must be there."""
    if missing := [name for name in config.outputs if outputs.get(name) is None]:
        raise ValueError(f"the model's outputs lack {', '.join(missing)}")
    absent: dict[str, Any] = dict.fromkeys(("embeddings", "masks", "flow", "visibility"))
    names = config.outputs if outputs.get("at_site") is None else (*config.outputs, "at_site")
    arrays = {name: outputs[name].numpy(force=True) for name in names}
    return [
        Prediction(pair, **absent | {name: array[row] for name, array in arrays.items()})
        for row, pair in enumerate(inputs["pairs"])
    ]


def within(boxes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points at xy `shares` of boxes, which broadcast."""
    return boxes[..., :2] + shares * (boxes[..., 2:] - boxes[..., :2])
