"""The mix of pairs that the default model learns from."""

import numpy as np
from numpy.random import Generator

from ...geometry import Size, cell_centers, inside
from ..photos import PhotoCollection
from ..schema import LabelledPair
from .light import cover_lens, photograph
from .objects import Paster
from .rooms import room_stage
from .scenes import photo_stage
from .stage import Stage

CAMERAS = {"fixed": 0.4, "moved": 0.16, "parallax": 0.12, "wide": 0.12, "room": 0.2}
WARPS = {"fixed": 0.1, "moved": 0.3, "thin-plate": 0.3, "parallax": 0.3}
EDITS = {"add_or_remove": 0.69, "move": 0.06, "thin_out": 0.05, "hide": 0.06, "replace": 0.08, "mark": 0.06}
UNRELATED_SHARE, COVERED_SHARE, UNCHANGED_SHARE = 0.04, 0.02, 0.12


def training_pair(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    """A changed, unchanged or incomparable pair of `size`. It depends only on the state of `rng`."""
    choice = rng.random()
    if choice < UNRELATED_SHARE and photos.has_masks:  # a user's own photos may all show one place
        return unrelated_pair(rng, photos, size)
    if choice < UNRELATED_SHARE + COVERED_SHARE:
        return covered_pair(rng, photos, size)
    return comparable_pair(rng, photos, size, 0 if rng.random() < UNCHANGED_SHARE else int(rng.integers(1, 10)))


def warped_pair(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    """What SimSaC learns from: a homography, thin-plate or layered warp, with its flow known everywhere in view."""
    camera = str(rng.choice(list(WARPS), p=list(WARPS.values())))
    pair = comparable_pair(rng, photos, size, int(rng.integers(7)), camera)
    pair.scene = camera
    return pair


def comparable_pair(
    rng: Generator, photos: PhotoCollection, size: Size, edits: int, camera: str | None = None
) -> LabelledPair:
    """Two views of a place with up to `edits` edits; changes out of sight or too faint are dropped."""
    return staged_pair(rng, random_stage(rng, photos, size, edits, camera))


def staged_pair(rng: Generator, stage: Stage) -> LabelledPair:
    size, (changes, masks) = stage.size, stage.labels()
    before, after = photograph(rng, stage.views)
    flow = stage.origins - cell_centers(size)
    flow[~inside(stage.origins, size)] = np.nan
    return LabelledPair(
        before, after, changes, stage.plane if stage.alignable else None, flow, masks, stage.change_masks(masks)
    )


def random_stage(rng: Generator, photos: PhotoCollection, size: Size, edits: int, camera: str | None = None) -> Stage:
    camera = camera or str(rng.choice(list(CAMERAS), p=list(CAMERAS.values())))
    if camera == "room":
        stage = room_stage(rng, photos, size)
    else:
        stage = photo_stage(rng, photos, size, camera, removals=min(edits, rng.choice([0, 1, 2])))
    paster = Paster(rng, photos, stage)
    steps = [getattr(paster, name) for name in rng.choice(list(EDITS), edits - stage.change_count, p=[*EDITS.values()])]
    steps += [paster.keep] * rng.integers(4) + [paster.seam] * rng.integers(2)
    for index in rng.permutation(len(steps)):
        steps[index]()
    return stage


def unrelated_pair(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    before, after = photograph(rng, [random_stage(rng, photos, size, 0).views[0] for _ in range(2)])
    nothing = np.zeros(size[::-1], bool)
    return LabelledPair(
        before, after, flow=np.full((*nothing.shape, 2), np.nan, np.float32), object_masks=(nothing, nothing)
    )


def covered_pair(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    pair = comparable_pair(rng, photos, size, 0, "fixed")
    pair.after, hidden = cover_lens(rng, pair.after)
    assert pair.flow is not None
    pair.flow[hidden] = np.nan
    return pair
