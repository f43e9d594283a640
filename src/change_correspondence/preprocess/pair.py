"""Prepares one pair: aligns the photos, frames them for the model, and gathers what their pixels say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry import SIZE_DIVISOR, Size, local_scale, resizing, size_of, working_shape
from ..matching.alignment import Alignment, Matcher, align_views, anchored
from ..matching.fitting import keeps_frame_whole, overlaps
from ..models.configuration import DetectorConfig
from .evidence import PixelEvidence, gather_evidence
from .framing import Frame, Photos, build_frame, usual_side
from .loading import LoadedPair

AlignmentOption = str | np.ndarray | Sequence[Sequence[float]]
SMALLEST_MIN_SIZE = 3
LARGEST_FRAME_SIDE = 5120  # its two views take 630 MB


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

    geometry: PairGeometry
    evidence: PixelEvidence
    min_size: float


def prepare_pair(
    config: DetectorConfig,
    photos: LoadedPair,
    alignment: AlignmentOption,
    aligner: Matcher | None,
    min_size: float | None,
    size: Size | None,
) -> tuple[Frame, PreparedPair]:
    """Without a `size` for the frame, the photos and `min_size` decide it."""
    before, after = photos
    pixels = before.pixels, after.pixels
    aligned = choose_alignment(photos, alignment, aligner)
    frame = build_frame(config, pixels, aligned, size or frame_size(config, pixels, aligned, min_size))

    homography = None
    if aligned.matrix is not None:
        homography = np.linalg.inv(after.to_pixels) @ aligned.matrix @ before.to_pixels
    transforms = frame.transforms @ [before.to_pixels, after.to_pixels]
    geometry = PairGeometry((before.size, after.size), homography, transforms, frame.mask)
    return frame, PreparedPair(geometry, gather_evidence(photos, homography, aligned.support), min_size or 0)


def choose_alignment(photos: LoadedPair, option: AlignmentOption, aligner: Matcher | None) -> Alignment:
    """Between the photos' decoded pixels."""
    before, after = photos
    if isinstance(option, str):
        if option not in ("auto", "fixed"):
            raise ValueError(f'alignment must be "auto", "fixed" or a 3x3 matrix, not "{option}"')
        if option == "auto":
            return align_views((before.view, after.view), aligner)
        return Alignment(resizing(size_of(before.pixels), size_of(after.pixels)), int(after.size > before.size))
    matrix = np.asarray(option, float)
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or not keeps_frame_whole(matrix, before.size):
        raise ValueError("an alignment matrix must be an invertible 3x3 homography from before to after, not mirrored")
    return anchored(after.to_pixels @ matrix @ np.linalg.inv(before.to_pixels), before.pixels, after.pixels)


def frame_size(config: DetectorConfig, photos: Photos, aligned: Alignment, min_size: float | None) -> Size:
    anchor = size_of(photos[aligned.anchor])
    size = working_shape(anchor, usual_side(anchor, config.working_size))
    if min_size is None or config.framing != "aligned":
        return size
    to_before = resizing(anchor, size_of(photos[0]))
    if aligned.anchor and aligned.matrix is not None:
        to_before = np.linalg.inv(aligned.matrix)
    extent = np.sqrt(anchor[0] * anchor[1]) * local_scale(to_before, np.divide(anchor, 2))
    side = config.smallest_change * extent / min_size
    if side**2 <= size[0] * size[1]:
        return size
    if min_size < (limit := max(SMALLEST_MIN_SIZE, np.ceil(min_size * side / LARGEST_FRAME_SIDE))):
        raise ValueError(f"min_size={min_size:g} is too small for these photos: use {limit:g} or more")
    return working_shape(anchor, side + SIZE_DIVISOR / 2)
