"""Makes many training examples from each of a few labelled pairs."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..data.augmentation import warped_views
from ..data.schema import LabelledPair
from ..data.synthesis.light import cover_lens, expose, local_light
from ..data.synthesis.pairs import two_places
from ..data.synthesis.randomness import log_uniform
from ..data.synthesis.warps import random_homography
from ..geometry import cell_centers, mean_side, project_points, scaling, size_of, translation
from ..matching.alignment import Alignment
from ..models.configuration import DetectorConfig
from ..preprocess.framing import usual_side
from .architectures import architecture_of

CROP_SIDE = 224
CROP_SIZE = (CROP_SIDE, CROP_SIDE)
REMAKES = {"none": 0.82, "unrelated": 0.08, "covered": 0.05, "unaligned": 0.05}
OVERVIEW_SHARE, AT_A_CHANGE_SHARE = 0.05, 0.7


def varied(config: DetectorConfig, rng: Generator, pair: LabelledPair) -> LabelledPair:
    """The pair in other light. A few are remade, so that the model still knows which photos it can compare."""
    remake = "none"
    if architecture_of(config).learns_visibility:
        remake = rng.choice(list(REMAKES), p=list(REMAKES.values()))
    is_flat = pair.homography is not None and pair.flow is None and not any(map(len, pair.ignore))
    if remake == "unrelated":
        pair = unrelated(rng, pair)
    elif remake == "covered":
        pair = covered(rng, pair.before)
    elif remake == "unaligned" and is_flat:
        pair = unaligned(rng, pair)
    return replace(pair, before=relit(rng, pair.before), after=relit(rng, pair.after))


def unrelated(rng: Generator, pair: LabelledPair) -> LabelledPair:
    """Opposite quarters of the photos, one of them upside down, stand in for two places."""
    down, across = rng.choice([-1, 1], 2)
    views = pair.before[::down, ::across], pair.after[::-down, ::-across]
    before, after = (view[: len(view) // 2, : view.shape[1] // 2].copy() for view in views)
    return two_places(before, after)


def covered(rng: Generator, photo: np.ndarray) -> LabelledPair:
    after, hidden = cover_lens(rng, photo)
    flow = np.where(hidden[..., None], np.nan, np.zeros(2, np.float32))
    return LabelledPair(photo, after, homography=np.eye(3), flow=flow)


def unaligned(rng: Generator, pair: LabelledPair) -> LabelledPair:
    """From another viewpoint, as if no homography had been found."""
    sizes = [size_of(pair.before), size_of(pair.after)]
    pair = warped_views(pair, [np.eye(3), random_homography(rng, sizes[1], 12, 1.3, 0.2, 0.1)], sizes)
    assert pair.homography is not None
    centers = cell_centers(sizes[1])
    flow = project_points(centers, np.linalg.inv(pair.homography)) - centers
    return replace(pair, homography=None, flow=flow.astype(np.float32))


def relit(rng: Generator, photo: np.ndarray) -> np.ndarray:
    choice = rng.random()
    return photo if choice < 0.5 else expose(rng, local_light(rng, photo) if choice > 0.9 else photo, 0.6)


def random_crop(rng: Generator, config: DetectorConfig, pair: LabelledPair, alignment: Alignment) -> np.ndarray:
    """The matrix from the anchor photo to a crop. Most are near a change, and half are mirrored."""
    size = np.array(size_of((pair.before, pair.after)[alignment.anchor]))
    scale = usual_side(tuple(size), config.working_size) / mean_side(size) * log_uniform(rng, 0.85, 1.2)
    # Views that are not aligned have the same content only as wholes, if they have any.
    has_matches = pair.flow is None or np.isfinite(pair.flow[::8, ::8]).any()
    if (alignment.homography is None and has_matches) or rng.random() < OVERVIEW_SHARE:
        scale = min(scale, CROP_SIDE / mean_side(size) * rng.uniform(1, 1.15))
    center, boxes = rng.uniform(0, size), pair.boxes[:, alignment.anchor]
    if len(boxes := boxes[np.isfinite(boxes).all(1)]) and rng.random() < AT_A_CHANGE_SHARE:
        box = boxes[rng.integers(len(boxes))]
        scale = min(scale, 0.9 * CROP_SIDE / (box[2:] - box[:2]).max().clip(1))
        center = (box[:2] + box[2:]) / 2 + rng.uniform(-0.5, 0.5, 2) * (CROP_SIDE / scale - (box[2:] - box[:2]))
    reach = np.minimum(CROP_SIDE / scale, size) / 2
    to_middle = translation(*-center.clip(reach, size - reach))
    return translation(CROP_SIDE / 2, CROP_SIDE / 2) @ scaling(scale * rng.choice([-1, 1]), scale) @ to_middle
