"""Loads a checkpoint of any of the architectures."""

import os
from pathlib import Path

from safetensors import SafetensorError
from transformers import AutoModel

from ..io.files import read_recipe
from .base import DetectorModel
from .configuration import DetectorConfig

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
DEFAULT_CHECKPOINT = str(CHECKPOINTS / "default")
EARLIER_DEFAULTS = [str(CHECKPOINTS / "0.1.0")]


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


def default_for(output: Path, dtype: str | None = None) -> str:
    """The bundled checkpoint; but a job that was begun in `output` with an earlier default goes on with that."""
    recipe = read_recipe(output)
    for checkpoint in EARLIER_DEFAULTS if recipe else ():
        if load_model(checkpoint, dtype).digest() in recipe.values():
            return checkpoint
    return DEFAULT_CHECKPOINT
