"""What the default architecture learns from. Axis 0 interleaves the views."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..shared.centers import cells_inside, center_losses, iou_and_giou
from ..shared.correspondence import matching_loss
from ..shared.layers import other_view

PARTNER_BELIEF = 0.6
DRIFT_WEIGHT = 1.0


class Maps(NamedTuple):
    """The network's dense outputs, before any sigmoid."""

    heat: Tensor  # (n, 1, rows, columns) where an object's centre is
    boxes: Tensor  # (n, cells, 4) in pixels
    masks: Tensor  # (n, rows, columns)
    visibility: Tensor  # (n, rows, columns)
    flow: Tensor  # (n, 2, rows, columns) in coarse cells
    matching: Tensor  # (n, cells, cells) log probability over the other view's coarse cells


def total_loss(maps: Maps, labels: dict[str, Tensor], head_stride: int, coarse_stride: int) -> Tensor:
    truth = {name: value.flatten(0, 1) for name, value in labels.items()}
    is_owner = owning_views(maps.heat.detach(), truth["boxes"], truth["has_object"], head_stride)
    objects = truth["boxes"] * is_owner[..., None]
    heat_loss, box_loss = center_losses(maps.heat, maps.boxes, objects, truth["ignored"], head_stride)
    true_flow = truth["flow"] / coarse_stride
    matching_flow = true_flow.masked_fill(truth["occluded"][:, None] > 0, torch.nan)
    return (
        heat_loss
        + 2 * box_loss
        + 6 * known_cross_entropy(maps.masks, truth["masks"])
        + 0.7 * known_cross_entropy(maps.visibility, truth["visibility"])
        + 0.25 * matching_loss(maps.matching, matching_flow)
    )


def drift_loss(maps: Maps, answers: dict[str, Tensor]) -> Tensor:
    """How far the maps are from those of the model that tuning started with; most of all where either sees a change."""
    heat, old_heat = maps.heat.sigmoid().flatten(1), answers["heat"].sigmoid().flatten(1)
    attention = heat.detach().maximum(old_heat).square()
    heat_drift = (maps.heat - answers["heat"]).flatten(1).square()
    box_drift = 1 - iou_and_giou(maps.boxes, answers["boxes"])[1]
    return DRIFT_WEIGHT * (
        (attention * heat_drift).sum() / attention.sum().clamp(min=1)
        + 4 * (old_heat.square() * box_drift).sum() / old_heat.square().sum().clamp(min=1)
        + 0.1 * heat_drift.mean()
        + 0.05 * F.mse_loss(maps.masks, answers["masks"])
        + 0.1 * F.mse_loss(maps.visibility, answers["visibility"])
    )


def owning_views(heat: Tensor, boxes: Tensor, has_object: Tensor, stride: int) -> Tensor:
    """`has_object`, where for a change of unknown kind the network's own belief picks one view or both."""
    belief = (heat.sigmoid().flatten(1)[:, None] * cells_inside(heat, boxes, stride)).amax(-1)
    return torch.where(has_object.isnan(), belief >= PARTNER_BELIEF * other_view(belief), has_object)


def known_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """The mean binary cross-entropy, to which cells with a NaN target add nothing."""
    return F.binary_cross_entropy_with_logits(logits, target.nan_to_num(), weight=target.isfinite().float())
