"""Loads a checkpoint of any of the architectures."""

import os

from safetensors import SafetensorError
from transformers import AutoModel

from .base import DetectorModel
from .bundled import DEFAULT_CHECKPOINT
from .configuration import DetectorConfig


def load_model(name: str | os.PathLike | None = None, dtype: str | None = None) -> DetectorModel:
    """From a folder or a Hub name; without one, the bundled checkpoint. No code from the checkpoint is run."""
    try:
        model = AutoModel.from_pretrained(name or DEFAULT_CHECKPOINT, trust_remote_code=False, dtype=dtype or "float32")
    except SafetensorError as error:
        raise ValueError(
            f"{name}: its weights are cut short, or only a Git LFS pointer; download them again"
        ) from error
    if not isinstance(model.config, DetectorConfig):
        raise ValueError(f"{name} is a {model.config.model_type} model, not one of change-correspondence")
    return model
