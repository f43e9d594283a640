"""What the pixels of a pair say without any model."""

import zlib
from dataclasses import dataclass

import numpy as np

from ..geometry import project_boxes, resizing, visible_box
from ..matching.alignment import agreement, is_mirror_image
from ..matching.motions import moved_things
from ..result import Change
from .areas import find_areas
from .differences import find_differences
from .fitness import Flaw, find_flaw
from .loading import LoadedPair
from .merging import without_repeats

# With either, the homography follows the background, and the model sees what moved against it.
GOOD_AGREEMENT, WIDE_SUPPORT = 0.8, 0.3
LEAST_AGREEMENT_OF_A_TEXTURE = 0.3


@dataclass(frozen=True)
class PixelEvidence:
    flaws: tuple[Flaw | None, Flaw | None]
    is_mirrored: bool
    agreement: float  # how the aligned views correlate, up to 1; without a homography, as they are
    changes: list[Change]


def gather_evidence(photos: LoadedPair, homography: np.ndarray | None, support: float) -> PixelEvidence:
    """Swapping the photos swaps the evidence, because their pixels decide which is taken first."""
    before, after = photos
    if zlib.crc32(before.view.grey.data) <= zlib.crc32(after.view.grey.data):
        return evidence_in_order(photos, homography, support)
    swapped = evidence_in_order((after, before), None if homography is None else np.linalg.inv(homography), support)
    changes = [change.swapped() for change in swapped.changes]
    return PixelEvidence(swapped.flaws[::-1], swapped.is_mirrored, swapped.agreement, changes)


def evidence_in_order(photos: LoadedPair, homography: np.ndarray | None, support: float) -> PixelEvidence:
    first, second = photos
    is_aligned = homography is not None
    between_photos = resizing(first.size, second.size) if homography is None else homography
    between_views = second.to_view @ between_photos @ np.linalg.inv(first.to_view)
    agreed = agreement(first.view, second.view, between_views)

    changes = []
    if is_aligned:
        changes = without_repeats(find_differences(photos, between_photos), list(find_areas(photos, between_photos)))
    if agreed < GOOD_AGREEMENT and support < WIDE_SUPPORT:
        changes += moves_as_changes(photos)
    is_mirrored = is_mirror_image(first.view, second.view, agreed)
    is_matched = agreed > LEAST_AGREEMENT_OF_A_TEXTURE
    flaws = find_flaw(first.pixels, first.view.grey, is_matched), find_flaw(second.pixels, second.view.grey, is_matched)
    return PixelEvidence(flaws, is_mirrored, agreed, changes)


def moves_as_changes(photos: LoadedPair) -> list[Change]:
    """A thing that moved was removed from one place and added to another."""

    def in_photos(boxes: np.ndarray) -> np.ndarray:
        pairs = zip(boxes, photos, strict=True)
        return np.stack([visible_box(project_boxes(box, np.linalg.inv(x.to_view)), x.size) for box, x in pairs])

    changes = []
    for move in moved_things(photos[0].view, photos[1].view):
        changes.append(Change(move.score, "removed", in_photos(move.old_place)))
        changes.append(Change(move.score, "added", in_photos(move.new_place)))
    return changes
