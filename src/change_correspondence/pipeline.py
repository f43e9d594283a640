"""The `change-correspondence` pipeline."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import torch
from transformers import Pipeline

from .io.images import is_image
from .matching.learned import LearnedMatcher
from .preprocess.batching import Prepared, by_shape, in_batches, overlapped
from .preprocess.loading import RecentPhotos
from .processing import MODEL_INPUTS, ChangeCorrespondenceProcessor, Pair, is_pair
from .result import Result

PREPROCESS_OPTIONS = ("alignment", "aligner", "min_size")
POSTPROCESS_OPTIONS = ("threshold", "min_overlap", "ignore", "pairing", "return_masks")
Options = dict[str, Any]
Attempt = Result | ValueError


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
            batch_size: How many pairs go through the model together. Above 1, the next are read meanwhile.
            threshold: The lowest score to report. The checkpoint stores the default.
            min_size: The smallest change to report, in pixels of `before`. A small one raises the resolution.
            min_overlap: Photos are not comparable unless this share of one is recognised in the other.
            ignore: Boxes or a mask on `before`; a change that lies mostly inside is left out.
            alignment: "auto", "fixed" for a camera that has not moved, or a 3x3 matrix from before to after.
            return_masks: Add `"masks"`: for each photo, a PIL image that is 255 where a change is.
            aligner: The name or folder of a transformers keypoint-matching model, to align with.
            pairing: `PaperPairing(...)`, for the post-processing of the WACV 2025 paper.
        """
        if is_pair(inputs) or is_image(inputs):
            before, _, after = self._sanitize_parameters(**options)
            self.chosen_batch_size(batch_size)
            return result_or_raise(self.compare([self.preprocess(inputs, **before)], after)[0])  # type: ignore[arg-type]
        results = map(result_or_raise, self.attempts(inputs, batch_size, **options))  # type: ignore[arg-type]
        return list(results) if isinstance(inputs, list | tuple) else results

    def chosen_batch_size(self, batch_size: int | None) -> int:
        batch_size = (self._batch_size or 1) if batch_size is None else batch_size
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        return batch_size

    @property
    def threshold(self) -> float:
        """The one used when a call gives none."""
        return self._postprocess_params.get("threshold", self.model.config.threshold)

    def attempts(self, pairs: Iterable[Pair], batch_size: int | None = None, **options: Any) -> Iterator[Attempt]:
        """As a call on many pairs, but a pair that cannot be compared gives its error, and the rest go on."""
        before, _, after = self._sanitize_parameters(**options)
        batch_size, before = self.chosen_batch_size(batch_size), before | {"load": RecentPhotos()}
        batches = in_batches((self.try_preprocess(pair, before) for pair in pairs), batch_size)
        # With one pair at a time, a live source gets each answer before it is asked for the next pair.
        apply = overlapped if batch_size > 1 else map
        return chain.from_iterable(apply(partial(self.compare, options=after), batches))

    def try_preprocess(self, pair: Pair, options: Options) -> Prepared:
        try:
            return self.preprocess(pair, **options)
        except ValueError as error:
            return error

    def compare(self, prepared: list[Prepared], options: Options) -> list[Attempt]:
        """Only frames of one shape share a forward pass, so batching never alters a result."""
        attempts: list[Any] = list(prepared)
        for indices, batch in by_shape(prepared):
            outputs = self.forward(batch)
            for row, index in enumerate(indices):
                own = [{name: x[row : row + 1] for name, x in tensors.items()} for tensors in (outputs, batch)]
                try:
                    (attempts[index],) = self.postprocess((own[0], own[1]), **options)
                except ValueError as error:
                    attempts[index] = error
        return attempts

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

    def preprocess(self, pair: Pair, **options: Any) -> dict[str, Any]:  # type: ignore[override]
        return dict(self.processor([pair] if is_pair(pair) else pair, **self._preprocess_params | options))

    def forward(self, model_inputs: dict[str, torch.Tensor], **unused: Any) -> Any:
        # Only what a model reads goes to the device: not all devices take the float64 matrices.
        return super().forward({name: model_inputs[name] for name in {*MODEL_INPUTS, "is_repeat"} & {*model_inputs}})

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


def result_or_raise(attempt: Attempt) -> Result:
    if isinstance(attempt, ValueError):
        raise attempt
    return attempt
