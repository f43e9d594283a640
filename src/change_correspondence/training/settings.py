"""How long and how fast to train."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn

from .muon import MuonAdamW


@dataclass
class TrainingSettings:
    """The rate warms up, holds, and falls linearly to zero over the last `decay_share` of the run.

    The run ends after `steps` or `max_minutes`, whichever comes first. Mixed precision and trackers are named as
    Accelerate names them; without them, `accelerate launch` decides.
    """

    steps: int | None
    learning_rate: float = 3e-3
    backbone_learning_rate: float = 2e-4
    optimizer: Literal["muon", "adam", "adamw"] = "muon"
    weight_decay: float = 0.05
    max_gradient_norm: float | None = 5
    warmup_steps: int = 60
    decay_share: float = 0.5
    halve_at: tuple[int, ...] = ()  # steps
    average_over_steps: int = 200
    save_every: int = 200
    workers: int = 0
    max_minutes: float | None = None
    accumulation: int = 1  # batches a step, in each process
    mixed_precision: str | None = None
    trackers: tuple[str, ...] = ()
    keeps_statistics: bool = False  # of batch normalisation, which one site's photos would skew
    validations: int = 5  # evenly spaced, if the run has a validation set

    @classmethod
    def published(cls, steps: int, learning_rate: float = 1e-4) -> TrainingSettings:
        """As CYWS and the WACV 2025 paper train: Adam with L2 decay at one constant rate."""
        return cls(steps, learning_rate, learning_rate, "adam", 5e-4, None, 1, 0, average_over_steps=1, save_every=1000)

    def progress(self, step: int, seconds: float) -> float:
        """The share of the run that is done."""
        return max(step / (self.steps or math.inf), seconds / 60 / (self.max_minutes or math.inf))

    def rate_factor(self, step: int, progress: float) -> float:
        ramp = min(1, (step + 1) / self.warmup_steps, (1 - progress) / max(1e-9, self.decay_share))
        return ramp / 2 ** sum(step >= milestone for milestone in self.halve_at)

    def build_optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        """With "muon", that takes the decoder's matrices, and AdamW takes its other weights and the backbone."""
        backbone, matrices, rest = [], [], []
        for name, weight in model.named_parameters():
            if name.startswith("backbone."):
                backbone.append(weight)
            elif self.optimizer == "muon" and weight.ndim > 1 and min(weight.shape[:2]) >= 16:
                matrices.append(weight)
            else:
                rest.append(weight)
        groups: list[dict] = [{"params": rest}, {"params": backbone, "lr": self.backbone_learning_rate}]
        if self.optimizer != "muon":
            adam = torch.optim.Adam if self.optimizer == "adam" else torch.optim.AdamW
            return adam(groups, self.learning_rate, weight_decay=self.weight_decay, fused=True)
        groups.append({"params": matrices, "muon": True, "weight_decay": self.weight_decay})
        return MuonAdamW(groups, self.learning_rate, betas=(0.9, 0.99), weight_decay=0, foreach=True)
