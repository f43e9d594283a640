"""CYWS's augmentation: each photo gets its own affine warp and colour jitter, from kornia's parameters."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from kornia.augmentation import ColorJiggle
from kornia.geometry.transform import get_affine_matrix2d
from numpy.random import Generator

from ..geometry import Size, bounds, box_area, box_corners, frame_box, project_points, size_of, translation, warp
from .schema import LabelledChange, LabelledPair

# {"aff": RandomAffine's parameters, "jit": ColorJitter's}, as the benchmark stores them.
ViewParameters = Mapping[str, Mapping[str, torch.Tensor]]


def random_parameters(rng: Generator, size: Size) -> ViewParameters:
    affine = {
        "translations": rng.uniform(-0.2, 0.2, 2) * size,
        "center": np.divide(size, 2) - 0.5,
        "scale": rng.uniform(0.8, 1.5, 2),
        "angle": rng.uniform(-30, 30),
    }
    jitter = {f"{name}_factor": rng.uniform(0.9, 1.1) for name in ("brightness", "contrast", "saturation")}
    return {
        "aff": {name: torch.tensor(value)[None] for name, value in affine.items()},
        "jit": {name: torch.tensor([value]) for name, value in jitter.items()}
        | {"hue_factor": torch.tensor([rng.uniform(-0.1, 0.1)]), "order": torch.from_numpy(rng.permutation(4))},
    }


def random_views(rng: Generator, pair: LabelledPair) -> LabelledPair:
    return apply_views(pair, [random_parameters(rng, size_of(photo)) for photo in (pair.before, pair.after)])


def apply_views(pair: LabelledPair, parameters: Sequence[ViewParameters]) -> LabelledPair:
    matrices = [affine_matrix(view["aff"]) for view in parameters]
    pair = warped_views(pair, matrices, [size_of(pair.before), size_of(pair.after)])
    pair.before, pair.after = jitter(pair.before, parameters[0]["jit"]), jitter(pair.after, parameters[1]["jit"])
    return pair


def warped_views(pair: LabelledPair, matrices: Sequence[np.ndarray], sizes: Sequence[Size]) -> LabelledPair:
    """A label becomes the part of its object that both new views show."""
    before, after = (
        warp(photo, matrix, size, cv2.BORDER_REPLICATE)
        for photo, matrix, size in zip((pair.before, pair.after), matrices, sizes, strict=True)
    )
    homography = None if pair.homography is None else matrices[1] @ pair.homography @ np.linalg.inv(matrices[0])
    changes = []
    for change in pair.changes:
        shapes: list[np.ndarray | None]
        if change.outline is not None and homography is not None:
            outline = visible_part(project_points(change.outline, matrices[0]), sizes[0])
            there = visible_part(project_points(outline, homography), sizes[1])
            shapes = [project_points(there, np.linalg.inv(homography)), there]
        else:
            shapes = [
                None if box is None else visible_part(project_points(box_corners(box), matrix), size)
                for box, matrix, size in zip(change.boxes, matrices, sizes, strict=True)
            ]
        if all(shape is None or (len(shape) and box_area(bounds(shape)) >= 1) for shape in shapes):
            box_before, box_after = (None if shape is None else bounds(shape).clip(0) for shape in shapes)
            changes.append(LabelledChange(change.kind, box_before, box_after))
    return LabelledPair(before, after, changes, homography, id=pair.id, scene=pair.scene)


def affine_matrix(parameters: Mapping[str, torch.Tensor]) -> np.ndarray:
    values = (parameters[name].double() for name in ("translations", "center", "scale", "angle"))
    between_centers = get_affine_matrix2d(*values)[0].numpy()
    return translation(0.5, 0.5) @ between_centers @ translation(-0.5, -0.5)


def jitter(photo: np.ndarray, parameters: Mapping[str, torch.Tensor]) -> np.ndarray:
    """What kornia called ColorJitter when the benchmark was made, and now calls ColorJiggle."""
    image = torch.from_numpy(photo).permute(2, 0, 1)[None] / 255
    factors = {name: value.float().reshape(1) for name, value in parameters.items() if name.endswith("_factor")}
    image = ColorJiggle().apply_transform(image, factors | {"order": parameters["order"]}, {})[0]
    return (image * 255).round().clamp(0, 255).byte().permute(1, 2, 0).contiguous().numpy()


def visible_part(polygon: np.ndarray, size: Size) -> np.ndarray:
    """The `(n, 2)` part of a convex polygon inside a frame; it has no points if there is none."""
    if len(polygon) < 3:
        return np.zeros((0, 2))
    _, part = cv2.intersectConvexConvex(polygon.astype(np.float32), box_corners(frame_box(size)).astype(np.float32))
    return np.zeros((0, 2)) if part is None else part.reshape(-1, 2).astype(float)
