"""CenterNet-style detection: a heatmap of box centres, and the box that each cell belongs to."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .layers import cell_grid, take, to_tokens

SIGMAS_PER_BOX = 7
MIN_SIGMA_CELLS = 0.55
GOOD_IOU = 0.75
LIKELY_SCORE = 0.2


def cell_boxes(log_distances: Tensor, stride: int) -> Tensor:
    """`(n, 4, rows, columns)` log distances to the four sides as `(n, cells, 4)` xyxy pixel boxes.

    Distances count from the cell's far side, as a thin box need not contain any cell's centre.
    """
    distances = 2.5 * to_tokens(log_distances).clamp(max=5).exp() - 0.5
    centers = cell_grid(log_distances)
    return torch.cat([centers - distances[..., :2], centers + distances[..., 2:]], -1) * stride


def has_area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] > boxes[..., :2]).all(-1)


def iou_and_giou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Ours broadcasts over batches of boxes, which torchvision's does not, and spares that dependency."""

    def area(left: Tensor, top: Tensor, right: Tensor, bottom: Tensor) -> Tensor:
        return (right - left).clamp(min=0) * (bottom - top).clamp(min=0)

    # With the four sides first, this is several times faster.
    own, other = (boxes.movedim(-1, 0).contiguous() for boxes in torch.broadcast_tensors(a, b))
    lower, higher = own.minimum(other), own.maximum(other)
    common = area(*higher[:2], *lower[2:])
    union = (area(*own) + area(*other) - common).clamp(min=1e-6)
    hull = area(*lower[:2], *higher[2:]).clamp(min=1e-6)
    return common / union, common / union - (hull - union) / hull


def cells_inside(like: Tensor, boxes: Tensor, stride: int) -> Tensor:
    """`(n, m, cells)`, true for the cells of a feature map that each of `(n, m, 4)` pixel boxes touches."""
    centers, reach = cell_grid(like), boxes[:, :, None] / stride
    return ((centers > reach[..., :2] - 0.5) & (centers < reach[..., 2:] + 0.5)).all(-1) & has_area(reach)


def center_losses(
    heat: Tensor, boxes: Tensor, true_boxes: Tensor, ignored: Tensor, stride: int
) -> tuple[Tensor, Tensor]:
    """The focal loss of `(n, 1, rows, columns)` logits and the GIoU loss of `(n, cells, 4)` boxes, per object.

    `true_boxes` is `(n, m, 4)`, padded with boxes of no area. The heatmap's target is a Gaussian, lowered where
    the predicted box is poor, so that a score says how likely the box is to be right, whatever its size.
    The background inside the `ignored` boxes teaches nothing.
    """
    sides = (true_boxes[..., 2:] - true_boxes[..., :2]) / stride
    centers = true_boxes[..., :2] / stride + sides / 2
    sigmas = (sides / SIGMAS_PER_BOX).clamp(min=MIN_SIGMA_CELLS)
    distances = ((cell_grid(heat) - centers[:, :, None]) / sigmas[:, :, None]).square().sum(-1)
    is_object = has_area(true_boxes)
    gaussians = (0.5 * (distances.amin(-1, keepdim=True) - distances)).clamp(min=-30).exp() * is_object[..., None]
    closeness, owner = gaussians.max(1)
    mass = gaussians.sum(-1).gather(1, owner).clamp(min=1)
    objects = is_object.sum().clamp(min=len(heat) / 4)

    iou, giou = iou_and_giou(boxes, take(true_boxes, owner))
    box_loss = ((1 - giou) * closeness * (closeness > 0.1) / mass).sum() / objects

    logits, target = heat.flatten(1), closeness * (iou.detach() / GOOD_IOU).clamp(0.3, 1)
    focal = F.binary_cross_entropy_with_logits(logits, target, reduction="none") * (logits.sigmoid() - target).square()
    # A large object covers many cells and would otherwise drown the small ones.
    weight = torch.where(closeness > 0.02, (6 / mass).sqrt().clamp(max=1), ~cells_inside(heat, ignored, stride).any(1))
    return (focal * weight).sum() / objects, box_loss


def highest_peaks(heat: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The scores and flat cell indices of up to `count` local maxima of `(n, 1, rows, columns)` scores."""
    peaks = local_maxima(heat)
    return peaks.topk(min(count, peaks.shape[1]))


def local_maxima(heat: Tensor) -> Tensor:
    """`(n, cells)` scores, which are 0 wherever a neighbour is higher."""
    return (heat * (heat == F.max_pool2d(heat, 3, stride=1, padding=1))).flatten(1)


def highest(scores: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """`topk` with a count `(n, 1)` for each row, so that a crowded pair does not alter the others in its batch."""
    most: Any = counts.max().clamp(max=scores.shape[1]).item()
    if torch.compiler.is_exporting():
        torch._check(most > 1)  # tells the exporter that this axis never broadcasts
    best, cells = scores.topk(most)
    return best * (torch.arange(most, device=scores.device) < counts), cells


def decode_peaks(heat: Tensor, boxes: Tensor, least: int) -> tuple[Tensor, Tensor]:
    """The `(n, m, 4)` boxes and `(n, m)` scores of the highest peaks of `(n, 1, rows, columns)` scores.

    A view gets `least` of them, or as many as it has likely peaks. Further rows are padding, with a score of 0.
    Each box is the mean of those, from any cell, that agree with the peak's own.
    """
    peaks = local_maxima(heat)
    counts = (peaks >= LIKELY_SCORE).sum(1, keepdim=True).clamp(min=least)
    scores, cells = highest(peaks, counts)
    voter_scores, voter_cells = highest(heat.flatten(1), 4 * counts)
    own, voters = take(boxes, cells), take(boxes, voter_cells)
    agreement = (iou_and_giou(own[:, :, None], voters[:, None])[0] - 0.5).clamp(min=0)
    votes = agreement * voter_scores[:, None].square()
    return (votes @ voters + 1e-6 * own) / (votes.sum(-1, keepdim=True) + 1e-6), scores
