"""Takes pairs and videos through the stages. The pipeline is this, with what transformers asks of one."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch

from ..io.images import ImageInput, is_image
from ..matching.learned import LearnedMatcher
from ..models.bundled import is_bundled, load_bundled
from ..models.outputs import ChangeCorrespondenceOutput
from ..naming import DEFAULT_LABELER, Labeler, load_labeler
from ..postprocess.analysis import Analysis
from ..postprocess.options import PostprocessOptions, parse_labels
from ..postprocess.prediction import predictions
from ..preprocess.batching import Prepared, by_shape, in_batches, overlapped
from ..preprocess.loading import RecentPhotos
from ..preprocess.options import PreprocessOptions
from ..result import Event, Result
from ..watching.events import Watcher, frames_of
from .pairs import Pair, as_rows, is_pair
from .processor import MODEL_INPUTS, PairProcessor

OPTION_NAMES = [field.name for stage in (PreprocessOptions, PostprocessOptions) for field in fields(stage)]
Options = dict[str, Any]
Attempt = Result | ValueError


class Comparer:
    """`model` is on `device` already. `options` hold for every call that does not give its own."""

    def __init__(self, model: Any, device: torch.device, **options: Any) -> None:
        self.model, self.device = model.eval(), device
        self.processor = PairProcessor(model.config)
        keep_freed_memory()
        self.aligners: dict[Any, LearnedMatcher] = {}
        # These have the names that a transformers pipeline gives them.
        self._batch_size: int | None = None
        self._preprocess_params, _, self._postprocess_params = self._sanitize_parameters(**options)

    def __call__(
        self,
        inputs: Any,
        after: ImageInput | None = None,
        *,
        batch_size: int | None = None,
        num_workers: int | None = None,
        **options: Any,
    ) -> Any:
        """One pair gives a result, a list gives a list, and any other iterable gives an iterator.

        Args:
            inputs: Pairs, each `(before, after)` or `{"before": ..., "after": ...}`. An image is a path, URL, PIL
                image, array or tensor.
            after: The second photo, if `inputs` is the first.
            num_workers: Taken, as by other pipelines, but not used: a `batch_size` above 1 reads ahead on a thread.
            batch_size: How many pairs go through the model together. Above 1, the next are read meanwhile.
            options: The fields of `PreprocessOptions` and `PostprocessOptions`, such as `threshold` and `ignore`.
        """
        inputs = as_rows(inputs) if after is None else (inputs, after)
        if is_pair(inputs) or is_image(inputs):
            preprocessing, _, postprocessing = self._sanitize_parameters(**options)
            self.chosen_batch_size(batch_size)
            prepared = self.preprocess(inputs, **preprocessing)  # type: ignore[arg-type]
            return result_or_raise(self.compare([prepared], postprocessing)[0])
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
        batches = in_batches((self.try_preprocess(pair, before) for pair in as_rows(pairs)), batch_size)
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

    def analyse(self, pair: Pair, **options: Any) -> Analysis:
        """Run the model once. `analyse(pair).result(threshold=...)` is then quick at any threshold."""
        before, _, after = self._sanitize_parameters(**options)
        inputs = self.preprocess(pair, **before)
        (prediction,) = predictions(self.forward(inputs), inputs, self.model.config)
        return Analysis(inputs, prediction, self.model.config, PostprocessOptions(**self._postprocess_params | after))

    def watch(self, source: Any, hold: float = 5, **options: Any) -> Iterator[Event]:
        """One event when a thing comes and one when it goes, as they happen.

        Args:
            source: A video file, a stream's URL, a folder of stills, or an iterable of `(seconds, image)`.
            hold: How many seconds a change must last.
            options: As for a pair of photos.
        """
        return (pictured.event for pictured in self.watcher(hold, **options)(frames_of(source)))

    def watcher(self, hold: float, **options: Any) -> Watcher:
        before, _, after = self._sanitize_parameters(**options)
        preprocess = PreprocessOptions(**self._preprocess_params | before)
        return Watcher(self.analyse, hold, preprocess, PostprocessOptions(**self._postprocess_params | after))

    def _sanitize_parameters(self, **options: Any) -> tuple[Options, Options, Options]:
        """Every option is checked here, before any pair is read."""
        if unknown := options.keys() - {*OPTION_NAMES, "local_files_only"}:
            raise TypeError(f"unknown option {', '.join(sorted(unknown))}; the options are {', '.join(OPTION_NAMES)}")
        if isinstance(options.get("aligner"), str | os.PathLike):
            name = options["aligner"]
            self.aligners = {name: self.aligners.get(name) or LearnedMatcher(name, self.device)}  # keeps the last
            options["aligner"] = self.aligners[name]
        name = options.get("labeler") or getattr(self, "_postprocess_params", {}).get("labeler") or DEFAULT_LABELER
        if options.get("candidate_labels") is not None and not isinstance(name, Labeler):
            parse_labels(options["candidate_labels"])  # before a large download
            options["labeler"] = load_labeler(name, self.device)
        return checked_options(PreprocessOptions, options), {}, checked_options(PostprocessOptions, options)

    def preprocess(self, pair: Pair, **options: Any) -> dict[str, Any]:
        return dict(self.processor([pair] if is_pair(pair) else pair, **self._preprocess_params | options))

    def forward(self, model_inputs: dict[str, torch.Tensor]) -> Any:
        # Only what a model reads goes to the device: not all devices take the float64 matrices.
        names = {*MODEL_INPUTS, "is_repeat"} & model_inputs.keys()
        with torch.inference_mode():
            outputs = self.model(**{name: model_inputs[name].to(self.device) for name in names})
        return ChangeCorrespondenceOutput(**{name: tensor.cpu() for name, tensor in outputs.items()})

    def postprocess(self, outputs_and_inputs: tuple[Any, Any], **options: Any) -> list[Result]:
        return self.processor.post_process_change_correspondence(
            *outputs_and_inputs, **self._postprocess_params | options
        )


def load_comparer(
    model: str | os.PathLike | None = None, dtype: str | None = None, device: str | None = None, **options: Any
) -> Comparer:
    """With a checkpoint's folder or Hub name; without one, with the bundled default."""
    target = usable_device(device)
    if is_bundled(model):
        return Comparer(load_bundled(model, dtype).to(target), target, **options)
    from ..models.loading import load_model  # slow to import

    network: Any = load_model(model, dtype)
    return Comparer(network.to(target), target, **options)


def keep_freed_memory() -> None:
    """glibc hands freed blocks back to the system, unless it has seen a larger one freed, of up to 32 MiB.

    Without this, every pair costs over a thousand page faults to get the same memory again.
    """
    np.empty(31 * 2**20, np.uint8)


def usable_device(name: str | None) -> torch.device:
    """Without a name, a GPU if there is one."""
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f'there is no device "{name}" here; try cpu, or cuda if you have a GPU') from error


def checked_options(stage: type, options: Options) -> Options:
    """Those that were given for one stage, in the form that it takes them."""
    given = {field.name: options[field.name] for field in fields(stage) if options.get(field.name) is not None}
    checked = stage(**given)
    return {name: getattr(checked, name) for name in given}


def result_or_raise(attempt: Attempt) -> Result:
    if isinstance(attempt, ValueError):
        raise attempt
    return attempt
