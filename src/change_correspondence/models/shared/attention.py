"""Attention within a view and across the two, for context that convolutions cannot reach."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .layers import cell_grid, other_view, to_map, to_tokens, wide_block

HEAD_WIDTH = 32
TURNING_PAIRS = 4  # of a head's 16 channel pairs, for each axis; the rest compare content alone


def turned(heads: Tensor, grid: Tensor) -> Tensor:
    """Rotary positions (Su et al., 2021): the product of two `(..., cells, 32)` results depends on their offset."""
    frequencies = 3.0 ** -torch.arange(TURNING_PAIRS, device=grid.device)
    angles = F.pad((grid[..., None] * frequencies).flatten(1), (0, HEAD_WIDTH // 2 - 2 * TURNING_PAIRS))
    cos, sin = angles.cos().to(heads.dtype), angles.sin().to(heads.dtype)
    first, second = heads.chunk(2, -1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], -1)


class Attention(nn.Module):
    """Each cell reads from its own view, or with `across` from the other."""

    def __init__(self, width: int, across: bool) -> None:
        super().__init__()
        self.across = across
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Conv2d(width, 3 * width, 1)
        self.output = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        projected = to_tokens(self.query_key_value(to_map(self.norm(to_tokens(x)), x)))
        heads = projected.unflatten(-1, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        # Unit-scale queries and keys keep the attention from saturating at a high learning rate.
        query, key = turned(F.rms_norm(heads[:2], (HEAD_WIDTH,)).to(heads.dtype) * 1.5, cell_grid(x))
        value = heads[2]
        if self.across:
            key, value = other_view(key), other_view(value)
        read = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        return x + self.output(to_map(read, x))


def attention_rounds(width: int, rounds: int) -> nn.Sequential:
    """Within the view, then across. With no rounds, it passes its input on."""
    layers = nn.Sequential()
    for across in (False, True) * rounds:
        layers.extend([Attention(width, across), wide_block(width)])
    return layers
