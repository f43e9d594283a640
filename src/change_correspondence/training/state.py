"""What a run keeps in its output folder: the model to use, and everything needed to resume."""

import shutil
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from transformers import PreTrainedModel

from ..io.files import PARTIAL, check_format, read_recipe, replacing
from .settings import TrainingSettings

STATE_FILE = "training_state.pt"
STATE_FORMAT = 2
Figures = dict[str, Any]


class RunState:
    """`average` is a running average of the weights. `best` is the one that validated best, with its `figures`."""

    def __init__(self, model: PreTrainedModel, average_over_steps: int, folder: Path) -> None:
        def update_average(old: Sequence[Tensor], new: Sequence[Tensor], count: Tensor | int) -> None:
            share = max(1 / average_over_steps, 9 / (self.step + 9))
            get_ema_multi_avg_fn(1 - share)(old, new, count)

        self.folder, self.model = folder, model
        self.averaged = AveragedModel(model, multi_avg_fn=update_average, use_buffers=True)
        self.average = cast(PreTrainedModel, self.averaged.module)
        self.step, self.seconds = 0, 0.0
        self.best: dict[str, Tensor] = {}
        self.figures: Figures = {}
        self.parts: dict[str, Any] = {"model": model, "average": self.averaged}  # each has a `state_dict`

    def advance(self, seconds: float) -> None:
        self.step, self.seconds = self.step + 1, self.seconds + seconds
        self.averaged.update_parameters(self.model)

    def keep_if_best(self, figures: Figures) -> None:
        """Later weights win unless they are worse by more than the validation's `noise`."""
        if not self.figures or figures["quality"] >= self.figures["quality"] - figures.get("noise", 0):
            self.best, self.figures = deepcopy(self.average.state_dict()), figures | {"step": self.step}

    def resume(self) -> None:
        if (self.folder / STATE_FILE).exists():
            state = read_state(self.folder / STATE_FILE)
            self.step, self.seconds = state["step"], state["seconds"]
            self.best, self.figures = state["best"], state["figures"]
            for name, part in self.parts.items():
                part.load_state_dict(state["parts"][name])

    def has_model_files(self) -> bool:
        return all((self.folder / name).is_file() for name in ("config.json", "model.safetensors"))

    def best_model(self) -> PreTrainedModel:
        model = deepcopy(self.average)
        model.load_state_dict(self.best or self.average.state_dict())
        model.config.threshold = self.figures.get("threshold", model.config.threshold)
        return model

    def write_model(self, model: PreTrainedModel) -> None:
        shutil.rmtree(scratch := self.folder / f".model{PARTIAL}", ignore_errors=True)
        model.save_pretrained(scratch)
        for path in sorted(scratch.iterdir(), key=lambda path: path.suffix == ".json"):  # the weights first
            path.replace(self.folder / path.name)
        scratch.rmdir()

    def save(self) -> None:
        """The model goes first, so the state of a finished run proves that its model is there too."""
        self.write_model(self.best_model())
        state = {
            "format": STATE_FORMAT,
            "step": self.step,
            "seconds": self.seconds,
            "best": self.best,
            "figures": self.figures,
            "parts": {name: part.state_dict() for name, part in self.parts.items()},
        }
        with replacing(self.folder / STATE_FILE) as path:
            torch.save(state, path)


def read_state(path: Path) -> dict[str, Any]:
    state = torch.load(path, map_location="cpu", weights_only=True)
    check_format(path, state["format"], STATE_FORMAT)
    return from_format_1(state) if state["format"] == 1 else state


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the same values by position. Only a run in fp16 has a scaler."""
    record = dict(zip(("step", "seconds", "best", "figures"), state["record"], strict=True))
    parts = dict(zip(("model", "average", "optimizer", "scaler"), state["parts"], strict=False))
    return record | {"parts": parts}


def is_unfinished(folder: Path) -> bool:
    """Whether `folder` holds a run of `train` that was stopped before its end."""
    recipe = read_recipe(folder)
    if "steps" not in recipe or not (folder / STATE_FILE).is_file():
        return False
    state = read_state(folder / STATE_FILE)
    length = TrainingSettings(recipe["steps"], max_minutes=recipe["max_minutes"])
    return length.progress(state["step"], state["seconds"]) < 1
