"""The processor that `AutoProcessor` and `AutoImageProcessor` load and save."""

import os
from pathlib import Path
from typing import Any, Self

from transformers import AutoConfig
from transformers.image_processing_utils import BaseImageProcessor

from .engine.processor import PairProcessor

SETTINGS = ("threshold", "working_size", "largest_whole_side", "smallest_change")


class ChangeCorrespondenceProcessor(PairProcessor, BaseImageProcessor):  # type: ignore[misc]
    """Aligns and frames photos for a checkpoint. Its settings are part of the model's config."""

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
