"""The checkpoints in the package. They load without the model classes of transformers, which are slow to import."""

import os
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from ..io.files import digest, read_recipe
from .default.configuration import ChangeCorrespondenceConfig
from .default.network import Network

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
DEFAULT_CHECKPOINT = str(CHECKPOINTS / "default")
EARLIER_DEFAULTS = [str(CHECKPOINTS / "0.1.0")]


def is_bundled(name: str | os.PathLike | None) -> bool:
    return name in (None, DEFAULT_CHECKPOINT, *EARLIER_DEFAULTS)


def load_bundled(name: str | os.PathLike | None = None, dtype: str | None = None) -> Network:
    folder = Path(name or DEFAULT_CHECKPOINT)
    config: Any = ChangeCorrespondenceConfig.from_json_file(folder / "config.json")
    network = Network().build(config)
    network.load_state_dict(load_file(folder / "model.safetensors"))
    return network.to(getattr(torch, dtype or "float32"))


def model_digest(model: Any) -> str:
    """It differs if the weights do, or the size that they work at."""
    weights = save({name: tensor.contiguous() for name, tensor in model.state_dict().items()})
    return digest(weights, str(model.config.working_size).encode())


def default_for(output: Path, dtype: str | None = None) -> str:
    """The bundled checkpoint; but a job that was begun in `output` with an earlier default goes on with that."""
    recipe = read_recipe(output)
    for checkpoint in EARLIER_DEFAULTS if recipe else ():
        if model_digest(load_bundled(checkpoint, dtype)) in recipe.values():
            return checkpoint
    return DEFAULT_CHECKPOINT
