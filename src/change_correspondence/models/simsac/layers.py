"""One level of the pyramid. Its flow is in shares of the frame's side, and its mask is a logit."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..shared.correlation import global_correlation, local_correlation, warp_features
from ..shared.layers import cell_grid, conv_norm, join, to_map
from .configuration import SimSacConfig


class Estimate(NamedTuple):
    flow: Tensor  # (n, 2, cells, cells)
    mask: Tensor  # (n, 1, cells, cells)


class Decoder(nn.Module):
    """Conv-BN-ReLU blocks, then a linear convolution. It gives the output, and the features that led to it."""

    def __init__(self, inputs: int, widths: Sequence[int], outputs: int, dilations: Sequence[int] = ()) -> None:
        super().__init__()
        self.blocks = nn.Sequential()
        for width, dilation in zip(widths, dilations or [1] * len(widths), strict=True):
            self.blocks.append(conv_norm(inputs, width, 3, dilation=dilation).append(nn.ReLU(inplace=True)))
            inputs = width
        self.output = nn.Conv2d(inputs, outputs, 3, padding=1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features = self.blocks(x)
        return self.output(features).float(), features


class Doubling(nn.ConvTranspose2d):
    """Learned upsampling, which starts out bilinear."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 4, 2, padding=3, bias=False)

    def bilinear_weight(self) -> Tensor:
        taps = torch.tensor([0.25, 0.75, 0.75, 0.25])
        return torch.eye(self.in_channels)[..., None, None] * taps.outer(taps)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(F.pad(x, (1, 1, 1, 1), "replicate").to(self.weight.dtype)).float()


class Level(nn.Module):
    """The correspondence (CMD) and mis-correspondence (MMD) decoders of level `number`, from 1 to 4."""

    def __init__(self, config: SimSacConfig, number: int, channels: int) -> None:
        super().__init__()
        self.radius, self.is_cosine = config.radius, config.cosine_correlation
        scores = (config.coarse_size // 16) ** 2 if number == 1 else (2 * config.radius + 1) ** 2
        self.cmd = Decoder(scores + (2 if number > 1 else 0), config.decoder_widths, 2)
        self.mmd = Decoder(scores + 2 * channels, config.decoder_widths, 1)
        refinement = config.decoder_widths[-1], config.refinement_widths, 2, config.refinement_dilations
        self.refinement = Decoder(*refinement) if number in config.refined_levels else None
        # Level 3 changes to the other stream, whose grid is no multiple of the last.
        self.doublings = nn.ModuleList([Doubling(2), Doubling(1)]) if number in (2, 4) else None

    def forward(self, query: Tensor, reference: Tensor, coarser: Estimate | None = None) -> Estimate:
        """Eq. 8 and 10 of the supplement at the first level; Eq. 9 and 11 below it."""
        cells = query.shape[-1]
        if coarser is None:
            scores = to_map(mutual_scores(global_correlation(query, reference)), query)
            position, features = self.cmd(scores)
            flow = (position + 1) / 2 - to_map(cell_grid(query)[None], query) / cells
        else:
            flow, mask = self.enlarge(coarser, cells)
            reference = warp_features(reference, flow * cells)
            maps = (unit_power(x) if self.is_cosine else x for x in (query, reference))
            scores = local_correlation(next(maps), next(maps), self.radius)
            step, features = self.cmd(join(scores, flow.to(scores.dtype)))
            flow, scores = flow + step / cells, scores * mask.sigmoid().to(scores.dtype)
        if self.refinement:
            flow = flow + self.refinement(features)[0] / cells
        return Estimate(flow, self.mmd(join(scores, reference, query))[0])

    def enlarge(self, coarser: Estimate, cells: int) -> list[Tensor]:
        if self.doublings:
            return [double(x) for double, x in zip(self.doublings, coarser, strict=True)]
        return [F.interpolate(x, cells, mode="bilinear") for x in coarser]


def unit_power(features: Tensor) -> Tensor:
    """Scaled so that the mean product of two cells is their cosine."""
    return features * (features.square().mean(1, keepdim=True) + 1e-4).rsqrt()


def mutual_scores(scores: Tensor) -> Tensor:
    """Lower each score by how far it falls short of the best in its row and in its column."""
    ratios = (scores / (scores.amax(axis, keepdim=True) + 1e-5) for axis in (1, 2))
    return F.normalize((scores * next(ratios) * next(ratios)).relu(), dim=-1)
