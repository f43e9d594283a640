"""How long and how fast to train."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn

from .muon import Muon


@dataclass
class TrainingSettings:
    """The rate warms up, holds, and falls linearly to zero over the last `decay_share` of `steps`."""

    steps: int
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

    @classmethod
    def published(cls, steps: int, learning_rate: float = 1e-4) -> "TrainingSettings":
        """As CYWS and the WACV 2025 paper train: Adam with L2 decay at one constant rate."""
        return cls(steps, learning_rate, learning_rate, "adam", 5e-4, None, 1, 0, average_over_steps=1, save_every=1000)

    def rate_factor(self, step: int) -> float:
        ramp = min(1, (step + 1) / self.warmup_steps, (self.steps - step) / max(1, self.decay_share * self.steps))
        return ramp / 2 ** sum(step >= milestone for milestone in self.halve_at)

    def optimizers(self, model: nn.Module) -> list[torch.optim.Optimizer]:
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
            return [adam(groups, self.learning_rate, weight_decay=self.weight_decay, fused=True)]
        return [
            Muon(matrices, self.learning_rate, self.weight_decay),
            torch.optim.AdamW(groups, self.learning_rate, betas=(0.9, 0.99), weight_decay=0, fused=True),
        ]
