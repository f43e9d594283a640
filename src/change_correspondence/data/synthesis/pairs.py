"""The mix of pairs that the default model learns from."""

from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.random import Generator

from ...geometry import Size, cell_centers, frame_box, inside, size_of
from ..photos import PhotoCollection
from ..places import PlaceCollection
from ..schema import LabelledPair
from .light import bracket, cover_lens, photograph
from .objects import Paster
from .rooms import room_stage
from .scenes import photo_stage, place_stage
from .stage import Stage
from .warps import random_homography

CAMERAS = {"fixed": 0.33, "moved": 0.16, "parallax": 0.12, "wide": 0.11, "room": 0.28}
WARPS = {"fixed": 0.1, "moved": 0.3, "thin-plate": 0.3, "parallax": 0.3}
EDITS = {
    "add_or_remove": 0.52,
    "pile": 0.14,
    "move": 0.09,
    "swap": 0.025,
    "thin_out": 0.04,
    "hide": 0.05,
    "replace": 0.08,
    "mark": 0.055,
}
UNRELATED_SHARE, COVERED_SHARE, UNCHANGED_SHARE = 0.04, 0.015, 0.12
PLACE_SHARE, LARGE_AREA_SHARE, CROWD_SHARE, BRACKET_SHARE = 0.2, 0.08, 0.02, 0.06
MOST_EDITS = 8
CLIPPED_LEVELS = 12  # from black or from white


def training_pair(
    rng: Generator, photos: PhotoCollection, size: Size, places: PlaceCollection | None = None
) -> LabelledPair:
    """A changed, unchanged or incomparable pair of `size`. It depends only on the state of `rng`."""
    if rng.random() > PLACE_SHARE:
        places = None
    choice = rng.random()
    if choice < UNRELATED_SHARE and photos.has_masks:  # a user's own photos may all show one place
        return unrelated_pair(rng, photos, size, places)
    if choice < UNRELATED_SHARE + COVERED_SHARE:
        return covered_pair(rng, photos, size)
    edits = 0 if rng.random() < UNCHANGED_SHARE else min(MOST_EDITS, int(rng.geometric(0.2)))
    if places:
        return staged_pair(rng, edited(rng, photos, place_stage(rng, places.random_views(rng), size), edits))
    return comparable_pair(rng, photos, size, edits)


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
    is_bracketed = rng.random() < BRACKET_SHARE
    before, after = photograph(rng, bracket(rng, stage.views) if is_bracketed else stage.views)
    flow = stage.origins - cell_centers(size)
    flow[~inside(stage.origins, size)] = np.nan
    homography = stage.homography if stage.alignable else None
    pair = LabelledPair(before, after, changes, homography, flow, masks, stage.change_masks(masks))
    if not stage.is_mapped:
        pair.flow = None
    return without_clipped_changes(pair) if is_bracketed else pair


def without_clipped_changes(pair: LabelledPair) -> LabelledPair:
    """Nobody can tell what changed where a photo is black or white, so those changes are ignored."""

    def is_clipped(photo: np.ndarray, box: np.ndarray) -> bool:
        left, top, right, bottom = box.astype(int)
        level = photo[top : bottom + 1, left : right + 1].mean()
        return not CLIPPED_LEVELS < level < 255 - CLIPPED_LEVELS

    boxes = pair.boxes
    is_lost = np.array(
        [is_clipped(pair.before, first) or is_clipped(pair.after, second) for first, second in boxes], bool
    )
    changes = list(compress(pair.changes, ~is_lost))
    return replace(pair, changes=changes, ignore=(boxes[is_lost, 0], boxes[is_lost, 1]))


def random_stage(rng: Generator, photos: PhotoCollection, size: Size, edits: int, camera: str | None = None) -> Stage:
    camera = camera or str(rng.choice(list(CAMERAS), p=list(CAMERAS.values())))
    if camera == "room":
        stage = room_stage(rng, photos, size)
    else:
        stage = photo_stage(rng, photos, size, camera, removals=min(edits, int(rng.choice([0, 1, 2, 4]))))
    return edited(rng, photos, stage, edits - stage.change_count)


def edited(rng: Generator, photos: PhotoCollection, stage: Stage, edits: int) -> Stage:
    """With that many changes pasted in, among decoys."""
    paster = Paster(rng, photos, stage)
    if edits and rng.random() < LARGE_AREA_SHARE:
        paster.cover()
        edits -= 1
    steps = [getattr(paster, name) for name in rng.choice(list(EDITS), edits, p=[*EDITS.values()])]
    if edits and rng.random() < CROWD_SHARE:
        steps = [paster.crowd]
    steps += [paster.keep] * rng.integers(5) + [paster.seam] * rng.integers(2)
    steps += [paster.stray_shadow] * (rng.random() < 0.15)
    for index in rng.permutation(len(steps)):
        steps[index]()
    return stage


def unrelated_pair(rng: Generator, photos: PhotoCollection, size: Size, places: PlaceCollection | None) -> LabelledPair:
    """Two places of one kind, which are the hard ones to tell apart. Some come with a false alignment."""
    if places:
        views = [place_stage(rng, each, size).views[0] for each in places.views_of_two(rng)]
    else:
        camera = "room" if rng.random() < 0.3 else "fixed"
        views = [random_stage(rng, photos, size, 0, camera).views[0] for _ in range(2)]
    before, after = photograph(rng, views)
    homography = random_homography(rng, size, 15, 1.3, 0.2, 0.1) if rng.random() < 0.2 else None
    return two_places(before, after, homography)


def two_places(before: np.ndarray, after: np.ndarray, homography: np.ndarray | None = None) -> LabelledPair:
    """A pair that teaches only that its photos share nothing.

    Any box in it is ignored: a model that must stay silent here learns to doubt every change in a far-off view.
    """
    photos = before, after
    no_flow = np.full((*after.shape[:2], 2), np.nan, np.float32)
    first_mask, second_mask = (np.zeros(photo.shape[:2], bool) for photo in photos)
    first_frame, second_frame = (frame_box(size_of(photo))[None] for photo in photos)
    return LabelledPair(
        before, after, [], homography, no_flow, (first_mask, second_mask), ignore=(first_frame, second_frame)
    )


def covered_pair(rng: Generator, photos: PhotoCollection, size: Size) -> LabelledPair:
    pair = comparable_pair(rng, photos, size, 0, "fixed")
    pair.after, hidden = cover_lens(rng, pair.after)
    assert pair.flow is not None
    pair.flow[hidden] = np.nan
    return pair
