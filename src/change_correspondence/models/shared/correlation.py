"""Correlation and warping of `(n, channels, rows, columns)` feature maps. Offsets are xy, in cells."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .layers import cell_grid, to_map, to_tokens

TILE = 8


def global_correlation(own: Tensor, other: Tensor) -> Tensor:
    """The `(n, cells, other cells)` cosine of every pair of cells."""
    return F.normalize(to_tokens(own), dim=-1) @ F.normalize(to_tokens(other), dim=-1).transpose(1, 2)


def local_correlation(own: Tensor, other: Tensor, radius: int) -> Tensor:
    """The mean product of each cell with the `(2 * radius + 1) ** 2` around it in `other`; x varies fastest.

    Each tile is multiplied with its whole surroundings at once, which is far faster than one pass for each shift.
    """
    (channels, rows, columns), window = own.shape[1:], TILE + 2 * radius
    right, below = -columns % TILE, -rows % TILE
    own = F.pad(own.permute(0, 2, 3, 1), (0, 0, 0, right, 0, below))
    other = F.pad(other.permute(0, 2, 3, 1), (0, 0, radius, radius + right, radius, radius + below))
    tiles = own.unflatten(2, (-1, TILE)).unflatten(1, (-1, TILE)).transpose(2, 3).flatten(3, 4)
    windows = other.unfold(1, window, TILE).unfold(2, window, TILE).movedim(3, -1).flatten(3, 4)
    products = tiles @ windows.transpose(-1, -2)

    def places(side: int) -> Tensor:
        steps = torch.arange(side, device=own.device)
        return (steps[:, None] * window + steps).flatten()

    near = places(TILE)[:, None] + places(2 * radius + 1)
    kept = products.gather(-1, near.expand(*products.shape[:3], -1, -1)) / channels
    whole = kept.unflatten(3, (TILE, TILE)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
    return whole[:, :rows, :columns].permute(0, 3, 1, 2)


def warp_features(features: Tensor, flow: Tensor) -> Tensor:
    """For each cell, the features that its `(n, 2, rows, columns)` offset points to; zero outside the map."""
    from kornia.geometry.transform import remap  # slow to import, and the default model never needs it

    x, y = (to_map(cell_grid(flow)[None] - 0.5, flow) + flow).unbind(1)
    return remap(features.float(), x.float(), y.float(), align_corners=True).to(features.dtype)
