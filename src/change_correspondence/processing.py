"""Photos in, model inputs out; and the model's outputs back as results."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, BatchFeature

from .geometry import SIZE_DIVISOR, Size, local_scale, resizing, size_of, working_shape
from .io.images import ImageInput, is_image
from .matching.alignment import SEARCH_SIDES, Alignment, Matcher, align_views, anchored
from .matching.fitting import keeps_frame_whole
from .models.configuration import DetectorConfig
from .models.outputs import ChangeCorrespondenceOutput
from .models.shared.tiling import needs_tiling
from .postprocess.conclusion import conclude
from .postprocess.pairing import Pairing, joint_pairing
from .postprocess.prediction import Prediction
from .preprocess.framing import Frame, Photos, build_frame, model_inputs, usual_side
from .preprocess.loading import LoadedPhoto
from .preprocess.regions import Regions, region_mask
from .result import Result

Pair = Sequence[ImageInput] | Mapping[str, Any]
AlignmentOption = str | np.ndarray | Sequence[Sequence[float]]
LoadedPair = tuple[LoadedPhoto, LoadedPhoto]
MIN_OVERLAP = 0.15
SMALLEST_MIN_SIZE = 3
LARGEST_FRAME_SIDE = 5120  # its two views take 630 MB
DECODED_SPARE = 1.5  # the other photo may show the place smaller
MODEL_INPUTS = ("pixel_values", "pixel_mask", "is_still", "is_tiled")


def is_pair(inputs: Any) -> bool:
    """Whether `inputs` is meant as one pair rather than many."""
    return isinstance(inputs, Mapping) or (isinstance(inputs, list | tuple) and any(map(is_image, inputs)))


def images_of(pair: Pair) -> tuple[ImageInput, ImageInput]:
    if isinstance(pair, Mapping):
        if not {"before", "after"} <= pair.keys():
            raise ValueError(f'a pair needs the keys "before" and "after", but has {list(pair)}')
        pair = pair["before"], pair["after"]
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise ValueError('a pair is two images: (before, after) or {"before": ..., "after": ...}')
    return pair[0], pair[1]


class ChangeCorrespondenceProcessor:
    """Aligns and frames photos for a checkpoint. Its settings are part of the model's config."""

    def __init__(self, config: DetectorConfig) -> None:
        self.config = config

    @classmethod
    def from_pretrained(cls, name_or_path: str | os.PathLike, **kwargs: Any) -> ChangeCorrespondenceProcessor:
        return cls(AutoConfig.from_pretrained(name_or_path, **kwargs))

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoProcessor") -> None:
        """transformers calls this when it loads remote code."""

    def save_pretrained(self, folder: str | os.PathLike, **kwargs: Any) -> None:
        """Write the config, unless the folder has one: that describes the weights beside it."""
        if not Path(folder, "config.json").exists():
            self.config.save_pretrained(folder, **kwargs)

    def __call__(
        self,
        images: Pair | Sequence[Pair],
        alignment: AlignmentOption = "auto",
        min_size: float | None = None,
        aligner: Matcher | None = None,
        return_tensors: str = "pt",
        load: Callable[[ImageInput, float | None], LoadedPhoto] = LoadedPhoto,
    ) -> BatchFeature:
        """Inputs for one pair or a list of them. All pairs of a list get the frame shape of the first.

        The model reads `MODEL_INPUTS`. Post-processing also reads `homography` (before to after, NaN if none fits),
        `frame_transforms` (photo to frame), `photo_sizes`, `is_blank` and `min_size`.
        """
        if return_tensors != "pt":
            raise ValueError('return_tensors must be "pt"')
        if min_size is not None and not min_size > 0:
            raise ValueError(f"min_size must be a positive number of pixels, not {min_size}")
        pairs: Sequence[Any] = [images] if is_pair(images) or is_image(images) else images  # type: ignore[assignment]
        if not pairs:
            raise ValueError("there are no pairs to process")
        needs_all_pixels = min_size or aligner or self.config.framing == "cyws"
        side = None if needs_all_pixels else max(DECODED_SPARE * self.config.working_size, *SEARCH_SIDES)
        frames: list[Frame] = []
        layouts = []
        for before, after in map(images_of, pairs):
            photos = load(before, side), load(after, side)
            pixels, aligned = (photos[0].pixels, photos[1].pixels), choose_alignment(photos, alignment, aligner)
            size = size_of(frames[0].mask) if frames else self.frame_size(pixels, aligned, min_size)
            frames.append(build_frame(self.config, pixels, aligned, size))
            layouts.append(layout(photos, aligned, frames[-1]) | {"min_size": float(min_size or 0)})
        columns = {name: torch.from_numpy(np.array([each[name] for each in layouts])) for name in layouts[0]}
        return BatchFeature(model_inputs(frames) | columns)

    def frame_size(self, photos: Photos, aligned: Alignment, min_size: float | None) -> Size:
        anchor = size_of(photos[aligned.anchor])
        size = working_shape(anchor, usual_side(anchor, self.config.working_size))
        if min_size is None or self.config.framing != "aligned":
            return size
        to_before = resizing(anchor, size_of(photos[0]))
        if aligned.anchor and aligned.matrix is not None:
            to_before = np.linalg.inv(aligned.matrix)
        extent = np.sqrt(anchor[0] * anchor[1]) * local_scale(to_before, np.divide(anchor, 2))
        side = self.config.smallest_change * extent / min_size
        if side**2 <= size[0] * size[1]:
            return size
        if min_size < (limit := max(SMALLEST_MIN_SIZE, np.ceil(min_size * side / LARGEST_FRAME_SIDE))):
            raise ValueError(f"min_size={min_size:g} is too small for these photos: use {limit:g} or more")
        return working_shape(anchor, side + SIZE_DIVISOR / 2)

    def post_process_change_correspondence(
        self,
        outputs: ChangeCorrespondenceOutput,
        inputs: Mapping[str, torch.Tensor],
        threshold: float | None = None,
        min_overlap: float = MIN_OVERLAP,
        ignore: Regions | None = None,
        pairing: Pairing = joint_pairing,
        return_masks: bool = False,
    ) -> list[Result]:
        """One result for each pair, in its photos' own pixels. `inputs` is what this processor gave the model."""
        threshold = self.config.threshold if threshold is None else threshold
        for name, value in {"threshold": threshold, "min_overlap": min_overlap}.items():
            if not 0 <= value <= 1:
                raise ValueError(f"{name} must lie between 0 and 1, not {value}")
        results = []
        for prediction in predictions(outputs, inputs):
            ignored = None if ignore is None else region_mask(ignore, prediction.photo_size(0))
            results.append(conclude(prediction, self.config, pairing, threshold, min_overlap, ignored, return_masks))
        return results


def predictions(outputs: ChangeCorrespondenceOutput, inputs: Mapping[str, torch.Tensor]) -> list[Prediction]:
    """A batch, split into its pairs."""
    tensors = {**inputs, **outputs}
    arrays = {f.name: tensors[f.name].numpy(force=True) for f in fields(Prediction) if f.name in tensors}
    return [Prediction(**dict(zip(arrays, row, strict=True))) for row in zip(*arrays.values(), strict=True)]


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


def layout(photos: LoadedPair, aligned: Alignment, frame: Frame) -> dict[str, Any]:
    """How a frame relates to the photos at their full size."""
    (before, after), matrix = photos, np.full((3, 3), np.nan)
    if aligned.matrix is not None:
        matrix = np.linalg.inv(after.to_pixels) @ aligned.matrix @ before.to_pixels
    return {
        "homography": matrix,
        "frame_transforms": frame.transforms @ [before.to_pixels, after.to_pixels],
        "photo_sizes": [before.size, after.size],
        "is_still": np.allclose(matrix, resizing(before.size, after.size)),
        "is_tiled": needs_tiling(*size_of(frame.mask)),
        "is_blank": [before.is_blank, after.is_blank],
    }
