"""The loss of one level. True values are resized to it, and NaN in them is unknown."""

import torch
from torch import Tensor
from torch.nn import functional as F


def flow_loss(flow: Tensor, truth: Tensor) -> Tensor:
    """End-point error, summed over the cells and averaged over the batch."""
    truth = F.interpolate(truth, flow.shape[-2:], mode="bilinear")
    errors = torch.linalg.vector_norm(flow - truth.nan_to_num(), dim=1)
    return (errors * truth.isfinite().all(1)).sum() / len(flow)


def focal_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """With gamma 2 and equal class weights, averaged over the cells."""
    from kornia.losses import binary_focal_loss_with_logits  # slow to import

    truth = F.interpolate(truth, logits.shape[-2:], mode="nearest-exact")
    losses = binary_focal_loss_with_logits(logits, (truth > 0.5).to(logits.dtype), alpha=None, gamma=2)
    return (losses * truth.isfinite()).mean()
