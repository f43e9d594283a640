"""The `change-correspondence` pipeline."""

import os
from copy import deepcopy
from typing import Any

from transformers import Pipeline

from .engine.comparer import Comparer, keep_freed_memory, usable_device
from .models.loading import load_model
from .processing import ChangeCorrespondenceProcessor


class ChangeCorrespondencePipeline(Comparer, Pipeline):  # type: ignore[misc]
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
        self.aligners = {}
        Pipeline.__init__(self, *args, **kwargs)
        self.processor = self.processor or ChangeCorrespondenceProcessor(self.model.config)
        self.model.eval()
        keep_freed_memory()

    def _forward(self, model_inputs: Any) -> Any:  # type: ignore[override]
        return self.forward(model_inputs)

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        """Save the weights, and the config with this pipeline's threshold."""
        # The inherited method also copies source files, which then fail to load.
        self.model.save_pretrained(save_directory, **kwargs)
        config = deepcopy(self.model.config)
        config.threshold = float(self.threshold)
        config.save_pretrained(save_directory)


def load_pipeline(
    model: str | os.PathLike | None = None, dtype: str | None = None, device: str | None = None, **options: Any
) -> ChangeCorrespondencePipeline:
    """As `transformers.pipeline`, but it takes only our architectures, and never runs a checkpoint's code."""
    target = usable_device(device)
    return ChangeCorrespondencePipeline(load_model(model, dtype), device=target, **options)
