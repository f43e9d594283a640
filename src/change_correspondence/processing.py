"""Photos in, model inputs out; and the model's outputs back as results."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoConfig, BatchFeature
from transformers.image_processing_utils import BaseImageProcessor

from .geometry import size_of
from .io.images import ImageInput, is_image
from .models.configuration import DetectorConfig
from .models.shared.tiling import needs_tiling
from .postprocess.conclusion import conclude
from .postprocess.options import PostprocessOptions
from .postprocess.prediction import predictions
from .preprocess.framing import Frame, model_inputs
from .preprocess.loading import LoadedPhoto
from .preprocess.options import PreprocessOptions
from .preprocess.pair import decoded_side, prepare_pair
from .result import Result

Pair = Sequence[ImageInput] | Mapping[str, Any]
SETTINGS = ("threshold", "working_size", "largest_whole_side", "smallest_change")
MODEL_INPUTS = ("pixel_values", "pixel_mask", "is_still", "is_tiled")


def is_pair(inputs: Any) -> bool:
    """Whether `inputs` is meant as one pair rather than many."""
    return isinstance(inputs, Mapping) or (isinstance(inputs, list | tuple) and any(map(is_image, inputs)))


def as_rows(inputs: Any) -> Any:
    """A table of columns as a list of pairs: a DataFrame, or a slice or batch of a dataset. Anything else stays."""
    is_table = hasattr(inputs, "iloc") or (isinstance(inputs, Mapping) and isinstance(inputs.get("before"), list))
    if not is_table:
        return inputs
    if not {"before", "after"} <= set(inputs.keys()):
        raise ValueError(f'a table of pairs needs the columns "before" and "after", but has {list(inputs.keys())}')
    if getattr(inputs, "ndim", 2) == 1:  # one row of a DataFrame
        return inputs["before"], inputs["after"]
    return list(zip(inputs["before"], inputs["after"], strict=True))


def images_of(pair: Pair) -> tuple[ImageInput, ImageInput]:
    if isinstance(pair, Mapping):
        if not {"before", "after"} <= pair.keys():
            raise ValueError(f'a pair needs the keys "before" and "after", but has {list(pair)}')
        pair = pair["before"], pair["after"]
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise ValueError('a pair is two images: (before, after) or {"before": ..., "after": ...}')
    return pair[0], pair[1]


class ChangeCorrespondenceProcessor(BaseImageProcessor):
    """Aligns and frames photos for a checkpoint. Its settings are part of the model's config."""

    def __init__(self, config: DetectorConfig) -> None:
        self.config = config

    @classmethod
    def from_pretrained(cls, name_or_path: str | os.PathLike, **kwargs: Any) -> Self:  # type: ignore[override]
        return cls(AutoConfig.from_pretrained(name_or_path, **kwargs))

    @classmethod
    def from_dict(cls, settings: dict[str, Any], **kwargs: Any) -> Self:  # type: ignore[override]
        """How `AutoImageProcessor` builds one, from preprocessor_config.json."""
        overrides = {name: value for name, value in kwargs.items() if name in SETTINGS}
        config: Any = AutoConfig.for_model(**settings["config"] | overrides)
        return cls(config)

    def to_dict(self) -> dict[str, Any]:
        return self.config.processor_settings()

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoProcessor") -> None:
        """transformers calls this when it loads remote code."""

    def save_pretrained(self, folder: str | os.PathLike, **kwargs: Any) -> None:  # type: ignore[override]
        """Write the config. One that the folder has describes the weights there, so it takes only our settings."""
        config = self.config
        if Path(folder, "config.json").exists():
            config = AutoConfig.from_pretrained(folder, **{name: getattr(self.config, name) for name in SETTINGS})
        config.save_pretrained(folder, **kwargs)

    def __call__(  # type: ignore[override]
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
