"""Photos in, model inputs out; and the model's outputs back as results."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from transformers import AutoConfig, BatchFeature

from .framing import SIZE_DIVISOR, Frame, Photos, build_frame, model_inputs, usual_side, working_shape
from .geometry import local_scale, resize, resizing, size_of
from .images import ImageInput, is_image, load_image
from .matching.alignment import Alignment, Matcher, align, anchored
from .matching.fitting import keeps_frame_whole
from .matching.pairing import Pairing, joint_pairing
from .models.configuration import DetectorConfig
from .models.outputs import ChangeCorrespondenceOutput
from .postprocessing import Result, conclude
from .prediction import Prediction
from .regions import Regions, region_mask

Pair = Sequence[ImageInput] | Mapping[str, Any]
AlignmentOption = str | np.ndarray | Sequence[Sequence[float]]
MIN_OVERLAP = 0.15
MAX_WORKING_SIZE = 768
BLANK_CONTRAST = 5


def is_pair(inputs: Any) -> bool:
    """Whether `inputs` is meant as one pair rather than many."""
    return isinstance(inputs, Mapping) or (isinstance(inputs, list | tuple) and any(map(is_image, inputs)))


def load_pair(pair: Pair) -> Photos:
    if isinstance(pair, Mapping):
        if not {"before", "after"} <= pair.keys():
            raise ValueError(f'a pair needs the keys "before" and "after", but has {list(pair)}')
        pair = pair["before"], pair["after"]
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise ValueError('a pair is two images: (before, after) or {"before": ..., "after": ...}')
    return load_image(pair[0]), load_image(pair[1])


class ChangeCorrespondenceProcessor:
    """Aligns and frames photos for a checkpoint. Its settings are part of the model's config."""

    def __init__(self, config: DetectorConfig) -> None:
        self.config = config

    @classmethod
    def from_pretrained(cls, name_or_path: str | os.PathLike, **kwargs: Any) -> "ChangeCorrespondenceProcessor":
        return cls(AutoConfig.from_pretrained(name_or_path, **kwargs))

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
    ) -> BatchFeature:
        """Inputs for one pair or a list of them. All pairs of a list get the frame shape of the first.

        The model reads `pixel_values`, `pixel_mask` and `is_still`. Post-processing also reads `homography` (before
        to after, NaN if none fits), `frame_transforms` (photo to frame), `photo_sizes`, `is_blank` and `min_size`.
        """
        if return_tensors != "pt":
            raise ValueError('return_tensors must be "pt"')
        if min_size is not None and not min_size > 0:
            raise ValueError(f"min_size must be a positive number of pixels, not {min_size}")
        pairs: Sequence[Any] = [images] if is_pair(images) or is_image(images) else images  # type: ignore[assignment]
        if not pairs:
            raise ValueError("there are no pairs to process")
        frames: list[Frame] = []
        homographies, sizes, blanks = [], [], []
        for photos in map(load_pair, pairs):
            aligned = choose_alignment(photos, alignment, aligner)
            size = size_of(frames[0].mask) if frames else self.frame_size(photos, aligned, min_size)
            frames.append(build_frame(self.config, photos, aligned, size))
            homographies.append(np.full((3, 3), np.nan) if aligned.matrix is None else aligned.matrix)
            sizes.append([size_of(photo) for photo in photos])
            blanks.append([is_blank(view) for view in photos])
        layout = {
            "homography": homographies,
            "frame_transforms": [frame.transforms for frame in frames],
            "photo_sizes": sizes,
            "is_still": [
                np.allclose(matrix, resizing(*pair)) for matrix, pair in zip(homographies, sizes, strict=True)
            ],
            "is_blank": blanks,
            "min_size": [float(min_size or 0)] * len(frames),
        }
        return BatchFeature(model_inputs(frames) | {name: torch.from_numpy(np.array(x)) for name, x in layout.items()})

    def frame_size(self, photos: Photos, aligned: Alignment, min_size: float | None) -> tuple[int, int]:
        anchor = size_of(photos[aligned.anchor])
        size = working_shape(anchor, usual_side(anchor, self.config.working_size))
        if min_size is None or self.config.framing != "aligned":
            return size
        to_before = resizing(anchor, size_of(photos[0]))
        if aligned.anchor and aligned.matrix is not None:
            to_before = np.linalg.inv(aligned.matrix)
        extent = np.sqrt(anchor[0] * anchor[1]) * local_scale(to_before, np.divide(anchor, 2))
        side = self.config.smallest_change * extent / min_size
        if side > MAX_WORKING_SIZE:
            limit = np.ceil(min_size * side / MAX_WORKING_SIZE)
            raise ValueError(
                f"min_size={min_size:g} is too small for these photos: use {limit:g} or more, or crop them"
            )
        return size if side**2 <= size[0] * size[1] else working_shape(anchor, side + SIZE_DIVISOR / 2)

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


def choose_alignment(photos: Photos, option: AlignmentOption, aligner: Matcher | None) -> Alignment:
    sizes = size_of(photos[0]), size_of(photos[1])
    if isinstance(option, str):
        if option not in ("auto", "fixed"):
            raise ValueError(f'alignment must be "auto", "fixed" or a 3x3 matrix, not "{option}"')
        return align(*photos, aligner) if option == "auto" else Alignment(resizing(*sizes), int(sizes[1] > sizes[0]))
    matrix = np.asarray(option, float)
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or not keeps_frame_whole(matrix, sizes[0]):
        raise ValueError("an alignment matrix must be an invertible 3x3 homography from before to after, not mirrored")
    return anchored(matrix, *photos)


def is_blank(view: np.ndarray) -> bool:
    """Nothing but noise and gentle shading."""
    small = cv2.blur(resize(view, (96, 96)), (3, 3))
    return bool(cv2.absdiff(small, cv2.blur(small, (11, 11))).max() < BLANK_CONTRAST)
