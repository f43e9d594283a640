"""A two-stream pyramid that estimates, coarse to fine, where each place went and whether it changed."""

from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from ...geometry import mask_regions
from ..backbones.mobilenet import MobileNet, ScaledConv
from ..backbones.vgg import Vgg
from ..base import DetectorModel
from ..outputs import ChangeCorrespondenceOutput, model_forward
from ..shared.correlation import warp_features
from ..shared.layers import other_view
from .configuration import SimSacConfig
from .layers import Doubling, Estimate, Level
from .losses import flow_loss, focal_loss

QUERY = slice(1, None, 2)  # the `after` views
ROUND_TRIP_TOLERANCE = 0.05  # of the frame's side


class SimSacModel(DetectorModel):
    """As published, it learns with `after` as the query. In evaluation mode each view is the query in turn."""

    config_class = SimSacConfig

    def __init__(self, config: SimSacConfig) -> None:
        config.check()
        super().__init__(config)
        self.backbone = Vgg() if config.encoder == "vgg16" else MobileNet()
        w4, w8, w16 = self.backbone.widths[:3]
        self.levels = nn.ModuleList(Level(config, number, width) for number, width in enumerate((w16, w8, w8, w4), 1))
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Doubling):
            init.copy_(module.weight, module.bilinear_weight())
        elif isinstance(module, ScaledConv):
            init.ones_(module.gain)

    def freeze_as_configured(self) -> None:
        self.backbone.requires_grad_(False)

    def pyramid(self, pixel_values: Tensor) -> list[Tensor]:
        """Each level's features, coarse to fine, with the views interleaved."""
        views = pixel_values.flatten(0, 1).to(self.dtype, memory_format=torch.channels_last)
        _, small_8, small_16 = self.backbone(F.interpolate(views, self.config.coarse_size, mode="area"), levels=3)
        full_4, full_8 = self.backbone(views, levels=2)
        return [small_16, small_8, full_8, full_4]

    @model_forward
    def forward(
        self, pixel_values: Tensor, labels: dict[str, Tensor] | None = None, **unused: Any
    ) -> ChangeCorrespondenceOutput:
        """In training mode, the output has only the loss.

        Args:
            pixel_values: `(batch, 2, 3, side, side)` normalised views.
            labels: As `training.collator.collate` makes them; `flow` and `masks` of the `after` view are read.
            unused: The rest of the processor's output, which is for post-processing.
        """
        side, queries = pixel_values.shape[-1], QUERY if self.training else slice(None)
        estimates: list[Estimate] = []
        for level, features in zip(self.levels, self.pyramid(pixel_values), strict=True):
            estimates.append(level(features[queries], other_view(features)[queries], *estimates[-1:]))

        loss = None
        if labels is not None:
            rows = slice(None) if self.training else QUERY
            flow, mask = labels["flow"][:, 1] / side, labels["masks"][:, 1:]
            sides = [self.config.coarse_size] * 2 + [side] * 2  # errors count in pixels of a level's own stream
            terms = (
                weight * (pixels * flow_loss(estimate.flow[rows], flow) + focal_loss(estimate.mask[rows], mask))
                for weight, pixels, estimate in zip(self.config.level_weights, sides, estimates, strict=True)
            )
            loss = torch.stack(list(terms)).sum()
        if self.training:
            return ChangeCorrespondenceOutput(loss)

        flow, masks = estimates[-1].flow.detach(), estimates[-1].mask.detach()[:, 0].sigmoid()
        regions = torch.from_numpy(np.stack([best_regions(x, self.config.candidates) for x in masks.numpy(force=True)]))
        outputs = {
            "boxes": regions[..., :4].to(self.device) * side / masks.shape[-1],
            "scores": regions[..., 4].to(self.device),
            "masks": masks,
            "flow": flow * side,
            "visibility": leads_back(flow).float(),
        }
        return ChangeCorrespondenceOutput(loss, **{name: x.unflatten(0, (-1, 2)) for name, x in outputs.items()})


def best_regions(mask: np.ndarray, count: int) -> np.ndarray:
    """`count` rows of a region's box in cells and its mean probability, best first and padded with zeros."""
    numbers, boxes = mask_regions(mask > 0.5)
    rows = np.column_stack([boxes, ndimage.mean(mask, numbers, np.arange(1, len(boxes) + 1))]).astype(np.float32)
    best = rows[np.argsort(-rows[:, 4], kind="stable")[:count]]
    return np.pad(best, ((0, count - len(best)), (0, 0)))


def leads_back(flow: Tensor) -> Tensor:
    """The cells from which the flow and then the other view's flow return to the start."""
    there = warp_features(F.pad(other_view(flow), (0, 0, 0, 0, 0, 1), value=1), flow * flow.shape[-1])
    return ((flow + there[:, :2]).norm(dim=1) < ROUND_TRIP_TOLERANCE) & (there[:, 2] > 0.5)
