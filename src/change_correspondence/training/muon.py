"""Muon (Jordan et al., 2024): momentum, orthogonalised.

`torch.optim.Muon` takes no convolution kernels and iterates in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor


def orthogonalize(matrix: Tensor) -> Tensor:
    """Push all singular values towards 1 with five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


class Muon(torch.optim.Optimizer):
    """Updates are scaled to the size of AdamW's, so the two can share a learning rate."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float, momentum: float = 0.95) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                average = self.state[weight].setdefault("average", torch.zeros_like(weight))
                average.lerp_(weight.grad, 1 - group["momentum"])
                update = orthogonalize(weight.grad.lerp(average, group["momentum"]).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=0.2 * max(update.shape) ** 0.5 * group["lr"])
