"""Two ways to describe `(n, m, 4)` pixel boxes (section 3.3 of the paper)."""

import torch
from torch import Tensor

from ..shared.layers import cell_grid, to_tokens


def mean_under(features: Tensor, boxes: Tensor, image_side: int) -> Tensor:
    """The mean of the cells that each box touches."""
    cells = features.shape[-1]
    first, last = (boxes * cells / image_side).floor().clamp(0, cells - 1)[:, :, None].split(2, -1)
    grid = cell_grid(features).floor()
    touched = ((first <= grid) & (grid <= last)).all(-1).to(features.dtype)
    return touched @ to_tokens(features) / touched.sum(-1, keepdim=True).clamp(min=1)


def crops(images: Tensor, boxes: Tensor) -> Tensor:
    """Each of `(k, 3, side, side)` images cut to its `(k, 4)` box and enlarged to its own size again."""
    from kornia.geometry.transform import crop_and_resize  # slow to import

    boxes = torch.cat([boxes[:, :2], boxes[:, 2:].maximum(boxes[:, :2] + 1)], 1)
    corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].view(-1, 4, 2)
    return crop_and_resize(images.float(), corners.float(), (images.shape[2], images.shape[3])).to(images.dtype)
