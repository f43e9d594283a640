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

from ..files import PARTIAL, replacing

STATE_FILE = "training_state.pt"
STATE_FORMAT = 1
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
        self.parts: list[Any] = [model, self.averaged]

    def advance(self, seconds: float) -> None:
        self.step, self.seconds = self.step + 1, self.seconds + seconds
        self.averaged.update_parameters(self.model)

    def keep_if_best(self, figures: Figures) -> None:
        """Later weights win unless they are worse by more than the validation's `noise`."""
        if not self.figures or figures["quality"] >= self.figures["quality"] - figures.get("noise", 0):
            self.best, self.figures = deepcopy(self.average.state_dict()), figures | {"step": self.step}

    def resume(self) -> None:
        if (self.folder / STATE_FILE).exists():
            state = torch.load(self.folder / STATE_FILE, map_location="cpu", weights_only=True)
            self.step, self.seconds, self.best, self.figures = state["record"]
            for part, saved in zip(self.parts, state["parts"], strict=True):
                part.load_state_dict(saved)

    def save(self) -> None:
        """The model goes first, so the state of a finished run proves that its model is there too."""
        shutil.rmtree(scratch := self.folder / f".model{PARTIAL}", ignore_errors=True)
        self.average.config.threshold = self.figures.get("threshold", self.average.config.threshold)
        self.average.save_pretrained(scratch, state_dict=dict(self.best) or None)
        for path in sorted(scratch.iterdir(), reverse=True):  # the weights before their config
            path.replace(self.folder / path.name)
        scratch.rmdir()
        record = self.step, self.seconds, self.best, self.figures
        with replacing(self.folder / STATE_FILE) as path:
            torch.save({"format": STATE_FORMAT, "record": record, "parts": [x.state_dict() for x in self.parts]}, path)
