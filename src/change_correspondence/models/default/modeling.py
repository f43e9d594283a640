"""A siamese network that finds, in each of two roughly aligned views, the objects that the other lacks."""

from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init

from ..base import DetectorModel
from ..centers import cell_boxes, cells_inside, center_losses, decode_peaks
from ..correspondence import CoAttention, Matches, best_nearby, matching_loss
from ..layers import Conv, conv_norm, dense_block, join, other_view, pick, upsample, wide_block
from ..mobilenet import MobileNet, ScaledConv
from ..outputs import ChangeCorrespondenceOutput
from ..tiling import run_in_levels
from .configuration import ChangeCorrespondenceConfig

COARSE_STRIDE, FINE_STRIDE, MASK_STRIDE = 16, 8, 4
WIDTH_4, WIDTH_8, WIDTH_16, WIDTH_32 = MobileNet.widths
PARTNER_BELIEF = 0.6
HEAT_BIAS = -4.0  # changes are rare, so an untrained head starts near zero


class CoarseComparison(nn.Module):
    """At stride 16: what differs in place, what has no match anywhere, and the context to see whole objects."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_16, self.from_32 = conv_norm(WIDTH_16, width), conv_norm(WIDTH_32, width)
        self.attention = CoAttention(width, 64)
        self.mix, self.from_evidence = conv_norm(4 * width, width), conv_norm(CoAttention.EVIDENCE_CHANNELS, width)
        self.local = wide_block(width)
        self.context = nn.Sequential(conv_norm(2 * width, width), wide_block(width), wide_block(width))
        self.overall = nn.Linear(width, width)
        self.merge = nn.Sequential(wide_block(width), wide_block(width), nn.BatchNorm2d(width))

    def forward(
        self, stride_16: Tensor, stride_32: Tensor, valid: Tensor, is_still: Tensor | None
    ) -> tuple[Tensor, Matches]:
        own = self.from_16(stride_16) + upsample(self.from_32(stride_32))
        other, matches = other_view(own), self.attention(own, valid, is_still)
        x = self.mix(join(own, other, (own - other).abs(), (own - matches.attended).abs()))
        x = self.local((x + self.from_evidence(matches.evidence)).relu())
        pooled = F.avg_pool2d(x, 2)
        context = self.context(join(pooled, other_view(pooled)))
        context = context + self.overall(context.relu().mean((2, 3)))[..., None, None]
        return self.merge(x + upsample(context)), matches


class FineComparison(nn.Module):
    """At stride 8, with detail from stride 4: small objects, and the edges of large ones."""

    def __init__(self, coarse_width: int, width: int) -> None:
        super().__init__()
        self.from_4, self.from_8 = conv_norm(WIDTH_4, 16), conv_norm(WIDTH_8, width)
        self.own_detail, self.differing_detail = nn.Conv2d(16, width, 2, 2), nn.Conv2d(16, width, 2, 2)
        self.from_coarse = conv_norm(coarse_width, width)
        self.mix = conv_norm(4 * width, width)
        self.blocks = nn.Sequential(*(dense_block(width) for _ in range(3)))

    def forward(self, stride_4: Tensor, stride_8: Tensor, coarse: Tensor, flow: Tensor) -> Tensor:
        detail = self.from_4(stride_4)
        own = self.from_8(stride_8) + self.own_detail(detail)
        differences = (own - other_view(own)).abs(), (own - best_nearby(own, 2 * upsample(flow))).abs()
        x = self.mix(join(own, *differences, self.differing_detail((detail - other_view(detail)).abs())))
        return self.blocks((x + upsample(self.from_coarse(coarse))).relu())


class ChangeCorrespondenceModel(DetectorModel):
    """Both views go through the same weights, so swapping them swaps the outputs."""

    config_class = ChangeCorrespondenceConfig

    def __init__(self, config: ChangeCorrespondenceConfig) -> None:
        super().__init__(config)
        self.backbone = MobileNet()
        self.coarse = CoarseComparison(config.coarse_width)
        self.fine = FineComparison(config.coarse_width, config.fine_width)
        self.visibility_head = Conv(config.coarse_width, 1, 1)
        self.heat_head = Conv(config.fine_width, 1, 1)
        self.box_head = Conv(config.fine_width, 4, 1)
        self.mask_head = Conv(config.fine_width, (FINE_STRIDE // MASK_STRIDE) ** 2, 1)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module in (self.visibility_head, self.heat_head, self.box_head, self.mask_head):
            init.normal_(module.weight, std=0.01)
            init.constant_(module.get_parameter("bias"), HEAT_BIAS if module in (self.heat_head, self.mask_head) else 0)
        elif isinstance(module, nn.Conv2d):
            init.kaiming_uniform_(module.weight, a=5**0.5)
        if isinstance(module, ScaledConv):
            init.ones_(module.gain)
        if isinstance(module, CoAttention):
            init.zeros_(module.log_sharpness)
            init.zeros_(module.log_locality)

    def train(self, mode: bool = True) -> Self:
        # Not in `__init__`, as loading weights makes them all trainable again.
        self.backbone.freeze(self.config.frozen_stages)
        return super().train(mode)

    def describe(self, views: Tensor, is_repeat: Tensor | None) -> list[Tensor]:
        if is_repeat is None:
            return self.backbone(views)
        is_new = ~is_repeat.flatten()
        rows = torch.where(is_new, is_new.cumsum(0) - 1, torch.arange(len(views), device=views.device) % 2)
        return [pick(features, rows) for features in self.backbone(pick(views, is_new.nonzero()[:, 0]))]

    def forward(
        self,
        pixel_values: Tensor,
        pixel_mask: Tensor,
        is_still: Tensor | None = None,
        is_tiled: Tensor | None = None,
        is_repeat: Tensor | None = None,
        labels: dict[str, Tensor] | None = None,
        **unused: Any,
    ) -> ChangeCorrespondenceOutput:
        """
        Args:
            pixel_values: `(batch, 2, 3, height, width)` normalised, aligned views. Both sides divide by 32.
            pixel_mask: `(batch, height, width)`, true where both views have pixels.
            is_still: `(batch,)`, true where the camera is known not to have moved.
            is_tiled: `(batch,)`, true if the frames are too large to be seen at once.
            is_repeat: `(batch, 2)`, true for a view that equals the first pair's, whose features it then takes.
            labels: As `training.collator.collate` makes them.
            unused: The rest of the processor's output, which is for post-processing.
        """
        if is_tiled is not None and is_tiled.any():
            return run_in_levels(
                partial(self.forward, is_still=is_still, is_repeat=is_repeat), pixel_values, pixel_mask, self.config
            )
        views = pixel_values.flatten(0, 1).to(self.dtype, memory_format=torch.channels_last)
        valid = F.avg_pool2d(pixel_mask[:, None].to(self.dtype), FINE_STRIDE).repeat_interleave(2, 0)
        stride_4, stride_8, stride_16, stride_32 = self.describe(views, is_repeat)
        is_still = None if is_still is None else is_still.repeat_interleave(2)
        coarse, matches = self.coarse(stride_16, stride_32, F.avg_pool2d(valid, 2), is_still)
        fine = self.fine(stride_4, stride_8, coarse, matches.flow)

        heat, visibility = self.heat_head(fine).float(), self.visibility_head(coarse).float()
        masks = F.pixel_shuffle(self.mask_head(fine), FINE_STRIDE // MASK_STRIDE).float()
        boxes = cell_boxes(self.box_head(fine).float(), FINE_STRIDE)
        loss = None
        if labels is not None:
            truth = {name: value.flatten(0, 1) for name, value in labels.items()}
            objects = truth["boxes"] * owning_views(heat.detach(), truth["boxes"], truth["has_object"])[..., None]
            heat_loss, box_loss = center_losses(heat, boxes, objects, truth["ignored"], FINE_STRIDE)
            loss = (
                heat_loss
                + 2 * box_loss
                + 6 * known_cross_entropy(masks[:, 0], truth["masks"])
                + 0.7 * known_cross_entropy(visibility[:, 0], truth["visibility"])
                + 0.25 * matching_loss(matches.log_probability, truth["flow"] / COARSE_STRIDE)
            )

        with torch.no_grad():
            best_boxes, scores = decode_peaks(heat.sigmoid() * (valid > 0), boxes, self.config.candidates)
            outputs = {
                "boxes": best_boxes,
                "scores": scores,
                "masks": masks[:, 0].sigmoid(),
                "flow": matches.flow.float() * COARSE_STRIDE,
                "visibility": visibility[:, 0].sigmoid(),
            }
        return ChangeCorrespondenceOutput(loss, **{name: x.unflatten(0, (-1, 2)) for name, x in outputs.items()})


def owning_views(heat: Tensor, boxes: Tensor, has_object: Tensor) -> Tensor:
    """`has_object`, where for a change of unknown kind the network's own belief picks one view or both."""
    belief = (heat.sigmoid().flatten(1)[:, None] * cells_inside(heat, boxes, FINE_STRIDE)).amax(-1)
    return torch.where(has_object.isnan(), belief >= PARTNER_BELIEF * other_view(belief), has_object)


def known_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """The mean binary cross-entropy, to which cells with a NaN target add nothing."""
    return F.binary_cross_entropy_with_logits(logits, target.nan_to_num(), weight=target.isfinite().float())
