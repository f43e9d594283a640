"""Small layers shared by the architectures. Batches interleave the views: before, after, before, ..."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def other_view(x: Tensor) -> Tensor:
    """Exchange the two views of each pair."""
    return x.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)


def upsample(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")


def cell_grid(like: Tensor) -> Tensor:
    """The `(rows * columns, 2)` xy centres of a feature map's cells, in cells."""
    y, x = (torch.arange(side, device=like.device) + 0.5 for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).flatten(0, 1)


def to_tokens(x: Tensor) -> Tensor:
    return x.flatten(2).transpose(1, 2)


def to_map(tokens: Tensor, like: Tensor) -> Tensor:
    return tokens.unflatten(1, like.shape[-2:]).permute(0, 3, 1, 2)


def take(tokens: Tensor, indices: Tensor) -> Tensor:
    """Rows `(n, k)` of `(n, cells, channels)` tokens."""
    return tokens.gather(1, indices[..., None].expand(-1, -1, tokens.shape[-1]))


def pick(maps: Tensor, rows: Tensor) -> Tensor:
    """`maps[rows]`, in the channels-last layout."""
    return maps.permute(0, 2, 3, 1).index_select(0, rows).permute(0, 3, 1, 2)


def join(*maps: Tensor) -> Tensor:
    """Concatenate channels. `torch.cat` alone drops the channels-last layout, which CPU convolutions need for speed."""
    return torch.cat([x.permute(0, 2, 3, 1) for x in maps], -1).permute(0, 3, 1, 2)


def is_eager_on_cpu(x: Tensor) -> bool:
    """Where the shortcuts for speed apply. GPUs and ONNX Runtime do better with the plain operations."""
    return x.is_cpu and not torch.compiler.is_exporting()


def conv_norm(inputs: int, outputs: int, kernel: int = 1, groups: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, 1, dilation * (kernel // 2), dilation, groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def wide_block(width: int) -> Residual:
    """Much context for little work: a 5x5 depthwise convolution, then a per-cell MLP."""
    return Residual(
        conv_norm(width, width, 5, groups=width),
        nn.Conv2d(width, 3 * width, 1),
        nn.ReLU(inplace=True),
        nn.Conv2d(3 * width, width, 1),
    )


def dense_block(width: int) -> Residual:
    return Residual(conv_norm(width, width, 3), nn.ReLU(inplace=True))
