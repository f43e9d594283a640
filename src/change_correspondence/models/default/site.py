"""Tells whether a pair shows the kind of scene that a model was tuned on."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..backbones.mobilenet import MobileNet

SIDE = 160
WIDTH = sum(MobileNet.widths[2:])


def scene_descriptors(backbone: MobileNet, pixel_values: Tensor, pixel_mask: Tensor) -> Tensor:
    """`(batch, WIDTH)` of unit length: the mean of the coarse features over both views, seen small."""
    doubled = F.interpolate(pixel_values.flatten(0, 1), (2 * SIDE, 2 * SIDE), mode="bilinear")
    views = F.avg_pool2d(doubled, 2).to(next(backbone.parameters()).dtype)
    parts = []
    for features in backbone(views)[2:]:
        valid = F.interpolate(pixel_mask[:, None].float(), features.shape[-2:], mode="bilinear")
        both_views = features.float().unflatten(0, (-1, 2)).sum(1)
        parts.append(F.normalize((both_views * valid).sum((2, 3)), dim=1))
    return F.normalize(torch.cat(parts, 1), dim=1)


class Site(nn.Module):
    """The descriptors of some of the pairs that tuning saw."""

    examples: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("examples", torch.zeros(count, WIDTH))

    def forward(self, descriptors: Tensor) -> Tensor:
        """How like the nearest example each pair is, from -1 to 1."""
        return (descriptors @ self.examples.float().T).amax(1)
