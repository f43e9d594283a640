"""The `change-correspondence` pipeline."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import torch
from transformers import Pipeline

from .images import is_image
from .matching.learned import LearnedMatcher
from .postprocessing import Result
from .processing import ChangeCorrespondenceProcessor, Pair, is_pair

PREPROCESS_OPTIONS = ("alignment", "aligner", "min_size")
POSTPROCESS_OPTIONS = ("threshold", "min_overlap", "ignore", "pairing", "return_masks")
Options = dict[str, Any]


class ChangeCorrespondencePipeline(Pipeline):
    """Finds the objects that were added, removed or replaced between two photos.

    ```python
    pipe = pipeline("change-correspondence")
    pipe(("before.jpg", "after.jpg"))["changes"]
    ```
    """

    # The processor is built from the model's config.
    _load_processor = _load_image_processor = _load_video_processor = False  # type: ignore[assignment]
    _load_feature_extractor = _load_tokenizer = False  # type: ignore[assignment]
    model: Any
    processor: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.load_aligner = lru_cache(maxsize=1)(LearnedMatcher)
        super().__init__(*args, **kwargs)
        self.processor = self.processor or ChangeCorrespondenceProcessor(self.model.config)
        self.model.eval()

    def __call__(self, inputs: Pair | Iterable[Pair], *, batch_size: int | None = None, **options: Any) -> Any:  # type: ignore[override]
        """One pair gives a result, a list gives a list, and any other iterable gives an iterator.

        Args:
            inputs: Pairs, each `(before, after)` or `{"before": ..., "after": ...}`. An image is a path, URL, PIL
                image, array or tensor.
            batch_size: How many pairs go through the model together.
            threshold: The lowest score to report. The checkpoint stores the default.
            min_size: The smallest change to report, in pixels of `before`. A small one raises the resolution.
            min_overlap: Photos are not comparable unless this share of one is recognised in the other.
            ignore: Boxes or a mask on `before`; a change that lies mostly inside is left out.
            alignment: "auto", "fixed" for a camera that has not moved, or a 3x3 matrix from before to after.
            return_masks: Add `"masks"`: for each photo, a PIL image that is 255 where a change is.
            aligner: The name or folder of a transformers keypoint-matching model, to align with.
            pairing: `PaperPairing(...)`, for the post-processing of the WACV 2025 paper.
        """
        batch_size = (self._batch_size or 1) if batch_size is None else batch_size
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        before, _, after = self._sanitize_parameters(**options)
        settings = batch_size, before, after
        if is_pair(inputs) or is_image(inputs):
            return next(self.stream([inputs], *settings))
        results = self.stream(inputs, *settings)
        return list(results) if isinstance(inputs, list | tuple) else results

    @property
    def threshold(self) -> float:
        """The one used when a call gives none."""
        return self._postprocess_params.get("threshold", self.model.config.threshold)

    def stream(self, pairs: Iterable[Any], batch_size: int, before: Options, after: Options) -> Iterator[Result]:
        """Only frames of one shape share a forward pass, so batching never alters a result."""
        remaining = iter(pairs)
        while prepared := [self.preprocess(pair, **before) for pair in islice(remaining, batch_size)]:
            by_shape = defaultdict(list)
            results: dict[int, Result] = {}
            for index, inputs in enumerate(prepared):
                by_shape[inputs["pixel_values"].shape].append(index)
            for indices in by_shape.values():
                batch = {name: torch.cat([prepared[index][name] for index in indices]) for name in prepared[0]}
                results.update(zip(indices, self.postprocess((self.forward(batch), batch), **after), strict=True))
            yield from (results[index] for index in range(len(prepared)))

    def _sanitize_parameters(self, **options: Any) -> tuple[Options, Options, Options]:
        if unknown := options.keys() - {*PREPROCESS_OPTIONS, *POSTPROCESS_OPTIONS, "local_files_only"}:
            known = ", ".join(PREPROCESS_OPTIONS + POSTPROCESS_OPTIONS)
            raise TypeError(f"unknown option {', '.join(sorted(unknown))}; the options are {known}")
        before, after = (
            {name: options[name] for name in names if options.get(name) is not None}
            for names in (PREPROCESS_OPTIONS, POSTPROCESS_OPTIONS)
        )
        if isinstance(before.get("aligner"), str | os.PathLike):
            before["aligner"] = self.load_aligner(before["aligner"], self.device)
        return before, {}, after

    def preprocess(self, pair: Pair, **options: Any) -> dict[str, torch.Tensor]:  # type: ignore[override]
        return dict(self.processor([pair] if is_pair(pair) else pair, **self._preprocess_params | options))

    def forward(self, model_inputs: dict[str, torch.Tensor], **unused: Any) -> Any:
        # Only what a model reads goes to the device: not all devices take the float64 matrices.
        return super().forward({name: model_inputs[name] for name in ("pixel_values", "pixel_mask", "is_still")})

    def _forward(self, model_inputs: dict[str, torch.Tensor]) -> Any:  # type: ignore[override]
        return self.model(**model_inputs)

    def get_inference_context(self) -> Any:
        return torch.inference_mode

    def postprocess(self, outputs_and_inputs: tuple[Any, Any], **options: Any) -> list[Result]:  # type: ignore[override]
        return self.processor.post_process_change_correspondence(
            *outputs_and_inputs, **self._postprocess_params | options
        )

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        """Save the weights and config. The inherited method also copies source files, which then fail to load."""
        self.model.save_pretrained(save_directory, **kwargs)
