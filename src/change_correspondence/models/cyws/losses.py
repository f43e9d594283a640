"""The three terms of the paper's Eq. 2. True boxes are `(n, m, 4)` pixels, padded with boxes of no area."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn import functional as F

from ..shared.centers import has_area, iou_and_giou

MIN_OVERLAP = 0.3
SIZE_WEIGHT = 0.1


def gaussian_radius(sides: Tensor) -> Tensor:
    """CornerNet's rule: how far corners may move while the box keeps `MIN_OVERLAP` IoU."""
    total, area, o = sides.sum(-1), sides.prod(-1), MIN_OVERLAP
    shifted = (total - (total**2 - 4 * area * (1 - o) / (1 + o)).sqrt()) / 2
    shrunk = (2 * total - (4 * total**2 - 16 * (1 - o) * area).sqrt()) / 8
    grown = (-2 * o * total + (4 * o**2 * total**2 + 16 * o * (1 - o) * area).sqrt()) / (8 * o)
    return shifted.minimum(shrunk).minimum(grown).floor().clamp(min=0)


def centernet_loss(heat: Tensor, sizes: Tensor, offsets: Tensor, boxes: Tensor) -> Tensor:
    """The loss of one view's `(n, 1 or 2, side, side)` maps, as in "Objects as Points". `heat` holds logits."""
    side, real = heat.shape[-1], has_area(boxes)
    sides, centers = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0), (boxes[..., :2] + boxes[..., 2:]) / 2
    cells = centers.floor().clamp(0, side - 1)
    radius = gaussian_radius(sides)[..., None, None]
    distance = torch.arange(side, device=heat.device) - cells[..., None]
    along = (-distance.square() / (2 * ((2 * radius + 1) / 6) ** 2)).clamp(min=-30).exp()
    along = along * (distance.abs() <= radius) * real[..., None, None]
    target = (along[:, :, 1, :, None] * along[:, :, 0, None, :]).amax(1, keepdim=True)

    is_center, p = target == 1, heat.sigmoid()
    focal = torch.where(is_center, (1 - p) ** 2 * F.logsigmoid(heat), (1 - target) ** 4 * p**2 * F.logsigmoid(-heat))
    images, (columns, rows) = real.nonzero()[:, 0], cells[real].long().T
    size_error = (sizes[images, :, rows, columns] - sides[real]).abs().sum()
    offset_error = (offsets[images, :, rows, columns] - (centers - cells)[real]).abs().sum()
    return (-focal.sum() + (SIZE_WEIGHT * size_error + offset_error) / 2) / is_center.sum().clamp(min=1)


@torch.no_grad()
def assign_candidates(candidates: Tensor, boxes: Tensor) -> Tensor:
    """The `(n, m)` index of the candidate that DETR's matching gives each true box. Boxes are shares of the frame."""
    giou = iou_and_giou(boxes[:, :, None], candidates[:, None])[1]
    costs = (5 * torch.cdist(boxes, candidates, p=1) - 2 * giou).cpu()
    assigned = torch.zeros(boxes.shape[:2], dtype=torch.long, device=costs.device)
    for row, cost, real in zip(assigned, costs, has_area(boxes).cpu(), strict=True):
        truths, chosen = linear_sum_assignment(cost[real])
        row[real.nonzero()[truths, 0]] = torch.from_numpy(chosen)
    return assigned.to(boxes.device)


def detr_loss(assigned: Tensor, boxes: Tensor) -> Tensor:
    """L1 plus GIoU between one view's true boxes and their candidates, both as shares of the frame."""
    real = has_area(boxes)
    errors = (assigned - boxes).abs().sum(-1) + 1 - iou_and_giou(assigned, boxes)[1]
    return errors[real].sum() / real.sum().clamp(min=1)


def contrastive_loss(classifier: nn.Module, embeddings: Tensor, if_right: Tensor, real: Tensor) -> Tensor:
    """Match each pair's `(batch, 2, m, channels)` embeddings by cosine, and classify the matches as right or wrong.

    Index `i` of one view belongs with index `i` of the other. Right matches are classified from `if_right` instead.
    """
    losses = []
    for pair, substitute, kept in zip(embeddings, if_right, real, strict=True):
        pair, substitute = pair[:, kept], substitute[:, kept]
        unit = F.normalize(pair.detach().float(), dim=-1)
        left, right = (
            torch.from_numpy(x).to(pair.device) for x in linear_sum_assignment((1 - unit[0] @ unit[1].T).float().cpu())
        )
        is_right = (left == right)[:, None]
        joined = [torch.cat([source[0, left], source[1, right]], -1) for source in (substitute, pair)]
        logits = classifier(torch.where(is_right, *joined)).float()
        losses.append(F.binary_cross_entropy_with_logits(logits, is_right.float(), reduction="sum") / max(1, len(left)))
    return torch.stack(losses).sum() / real.any(1).sum().clamp(min=1)
