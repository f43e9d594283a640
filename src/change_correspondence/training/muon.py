"""Muon (Jordan et al., 2024): momentum, orthogonalised.

`torch.optim.Muon` takes no convolution kernels and iterates in bfloat16, which most CPUs only emulate.
"""

import torch
from torch import Tensor

MOMENTUM = 0.95


def orthogonalize(matrix: Tensor) -> Tensor:
    """Push all singular values towards 1 with five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


class MuonAdamW(torch.optim.AdamW):
    """Muon for the groups marked `muon`, with updates the size of AdamW's; AdamW for the rest.

    It is one optimiser because Accelerate's fp16 loss scaling cannot serve two.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if group.get("muon")):
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                state = self.state[weight]
                state.setdefault("step", torch.zeros(()))  # AdamW looks for it when it loads
                average = state.setdefault("average", torch.zeros_like(weight)).lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalize(weight.grad.lerp(average, MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=0.2 * max(update.shape) ** 0.5 * group["lr"])
                weight.grad = None  # so that AdamW passes it over
        super().step()
