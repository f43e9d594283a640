"""Loads a checkpoint of any of the architectures."""

import os
from pathlib import Path

from transformers import AutoModel

from .base import DetectorModel
from .configuration import DetectorConfig

DEFAULT_CHECKPOINT = str(Path(__file__).parents[1] / "checkpoints" / "default")


def load_model(name: str | os.PathLike | None = None, dtype: str | None = None) -> DetectorModel:
    """From a folder or a Hub name; without one, the bundled checkpoint. No code from the checkpoint is run."""
    model = AutoModel.from_pretrained(name or DEFAULT_CHECKPOINT, trust_remote_code=False, dtype=dtype or "float32")
    if not isinstance(model.config, DetectorConfig):
        raise ValueError(f"{name} is a {model.config.model_type} model, not one of change-correspondence")
    return model
