"""Prepares one pair: aligns the photos, frames them for the model, and gathers what their pixels say."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import Size, local_scale, resizing, size_of
from ..matching.alignment import Alignment, align_views, anchored
from ..matching.fitting import keeps_frame_whole, overlaps
from ..matching.keypoints import SEARCH_SIDES
from .evidence import PixelEvidence, gather_evidence
from .framing import Frame, Framing
from .loading import LoadedPair
from .options import BAD_MATRIX, PreprocessOptions
from .weather import Rain, find_rain


@dataclass(frozen=True)
class PairGeometry:
    """How two photos, at their full sizes, relate to each other and to the frame that the model sees."""

    photo_sizes: tuple[Size, Size]
    homography: np.ndarray | None  # from before to after; None if none fits
    frame_transforms: np.ndarray  # (2, 3, 3) from each photo to its view
    frame_mask: np.ndarray  # (height, width), true where both views have pixels

    @property
    def frame_size(self) -> Size:
        return size_of(self.frame_mask)

    @property
    def is_still(self) -> bool:
        return self.homography is not None and np.allclose(self.homography, resizing(*self.photo_sizes))

    def overlaps(self) -> tuple[float, float]:
        """The share of each photo that the other covers; all of it, if that is unknown."""
        return (1, 1) if self.homography is None else overlaps(self.homography, *self.photo_sizes)

    def to_other_view(self, side: int) -> np.ndarray:
        """The homography from this view to the other: the identity if they are aligned, or if none fits."""
        if self.homography is None:
            return np.eye(3)
        forward = self.frame_transforms[1] @ self.homography @ self.to_photo(0)
        return np.linalg.inv(forward) if side else forward

    def to_photo(self, side: int) -> np.ndarray:
        return np.linalg.inv(self.frame_transforms[side])

    def pixels_of_before(self, frame_pixels: float) -> float:
        return frame_pixels * local_scale(self.to_photo(0), np.divide(self.frame_size, 2))


@dataclass(frozen=True)
class PreparedPair:
    """All that post-processing needs beside the model's output."""

    photos: LoadedPair
    geometry: PairGeometry
    evidence: PixelEvidence
    min_size: float

    @cached_property
    def rain(self) -> Rain | None:
        """It is looked for only once there is a change to explain."""
        return find_rain(self.photos, self.geometry.homography, self.evidence.agreement)


def decoded_side(framing: Framing, options: PreprocessOptions) -> float | None:
    """How many pixels squared of each photo are enough; None for all of them."""
    side = framing.decoded_side()
    if side is None or options.min_size or options.aligner:
        return None
    return max(side, *SEARCH_SIDES)


def prepare_pair(
    framing: Framing, photos: LoadedPair, options: PreprocessOptions, size: Size | None
) -> tuple[Frame, PreparedPair]:
    """Without a `size` for the frame, the photos and `min_size` decide it."""
    before, after = photos
    pixels = before.pixels, after.pixels
    aligned = choose_alignment(photos, options)
    frame = framing.frame(pixels, aligned, size or framing.frame_size(pixels, aligned, options.min_size))

    homography = None
    if aligned.homography is not None:
        homography = np.linalg.inv(after.to_pixels) @ aligned.homography @ before.to_pixels
    transforms = frame.transforms @ [before.to_pixels, after.to_pixels]
    geometry = PairGeometry((before.size, after.size), homography, transforms, frame.mask)
    return frame, PreparedPair(
        photos, geometry, gather_evidence(photos, homography, aligned.support), options.min_size or 0
    )


def choose_alignment(photos: LoadedPair, options: PreprocessOptions) -> Alignment:
    """Between the photos' decoded pixels."""
    before, after = photos
    if isinstance(options.alignment, np.ndarray):
        if not keeps_frame_whole(options.alignment, before.size):
            raise ValueError(BAD_MATRIX)
        homography = after.to_pixels @ options.alignment @ np.linalg.inv(before.to_pixels)
        return anchored(homography, before.pixels, after.pixels)
    if options.alignment == "fixed":
        return Alignment(resizing(size_of(before.pixels), size_of(after.pixels)), int(after.size > before.size))
    return align_views((before.view, after.view), options.aligner)
