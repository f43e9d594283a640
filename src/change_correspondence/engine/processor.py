"""Photos in, model inputs out; and the model's outputs back as results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from transformers import BatchFeature

from ..geometry import size_of
from ..io.images import ImageInput, is_image
from ..models.configuration import DetectorConfig
from ..models.shared.tiling import needs_tiling
from ..postprocess.conclusion import conclude
from ..postprocess.options import PostprocessOptions
from ..postprocess.prediction import predictions
from ..preprocess.framing import Frame, model_inputs
from ..preprocess.loading import LoadedPhoto
from ..preprocess.options import PreprocessOptions
from ..preprocess.pair import decoded_side, prepare_pair
from ..result import Result
from .pairs import Pair, as_rows, images_of, is_pair

MODEL_INPUTS = ("pixel_values", "pixel_mask", "is_still", "is_tiled")


class PairProcessor:
    def __init__(self, config: DetectorConfig) -> None:
        self.config = config

    def __call__(
        self,
        images: Pair | Sequence[Pair],
        return_tensors: str = "pt",
        load: Callable[[ImageInput, float | None], LoadedPhoto] = LoadedPhoto,
        **options: Any,
    ) -> BatchFeature:
        """Inputs for one pair or a list of them. All pairs of a list get the frame shape of the first.

        `options` are the fields of `PreprocessOptions`. The model reads `MODEL_INPUTS`. Post-processing reads
        `pairs`, which has a `PreparedPair` for each.
        """
        if return_tensors != "pt":
            raise ValueError('return_tensors must be "pt"')
        images = as_rows(images)
        pairs: Sequence[Any] = [images] if is_pair(images) or is_image(images) else images  # type: ignore[assignment]
        if not pairs:
            raise ValueError("there are no pairs to process")
        checked, framing = PreprocessOptions(**options), self.config.framing()
        side = decoded_side(framing, checked)
        frames: list[Frame] = []
        prepared = []
        for before, after in map(images_of, pairs):
            size = size_of(frames[0].mask) if frames else None
            frame, pair = prepare_pair(framing, (load(before, side), load(after, side)), checked, size)
            frames.append(frame)
            prepared.append(pair)
        is_still = [pair.geometry.is_still for pair in prepared]
        is_tiled = [needs_tiling(pair.geometry.frame_size, self.config) for pair in prepared]
        flags = {"is_still": torch.tensor(is_still), "is_tiled": torch.tensor(is_tiled)}
        return BatchFeature(model_inputs(frames) | flags | {"pairs": prepared})

    def post_process_change_correspondence(
        self, outputs: Mapping[str, torch.Tensor], inputs: Mapping[str, Any], **options: Any
    ) -> list[Result]:
        """One result for each pair, in its photos' own pixels.

        `inputs` is what this processor gave the model, and `options` are the fields of `PostprocessOptions`.
        """
        checked = PostprocessOptions(**options)
        return [conclude(prediction, self.config, checked) for prediction in predictions(outputs, inputs, self.config)]
