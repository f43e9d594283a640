"""A siamese network that finds, in each of two roughly aligned views, the objects that the other lacks."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..backbones.mobilenet import MobileNet
from ..outputs import ChangeCorrespondenceOutput, model_forward
from ..shared.centers import cell_boxes, decode_peaks
from ..shared.correspondence import CoAttention, Matches, best_nearby
from ..shared.layers import conv_norm, dense_block, join, other_view, pick, upsample, wide_block
from ..shared.tiling import run_in_levels
from .configuration import ChangeCorrespondenceConfig
from .losses import Maps, drift_loss, total_loss
from .site import Site, scene_descriptors

COARSE_STRIDE, FINE_STRIDE, MASK_STRIDE = 16, 8, 4
WIDTH_4, WIDTH_8, WIDTH_16, WIDTH_32 = MobileNet.widths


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


class Network(nn.Module):
    """Both views go through the same weights, so swapping them swaps the outputs."""

    config: Any  # a `ChangeCorrespondenceConfig`

    def build(self, config: ChangeCorrespondenceConfig) -> Self:
        """This is apart from `__init__`, which transformers calls with no arguments."""
        self.config = config
        self.backbone = MobileNet()
        self.coarse = CoarseComparison(config.coarse_width)
        self.fine = FineComparison(config.coarse_width, config.fine_width)
        self.visibility_head = nn.Conv2d(config.coarse_width, 1, 1)
        self.heat_head = nn.Conv2d(config.fine_width, 1, 1)
        self.box_head = nn.Conv2d(config.fine_width, 4, 1)
        self.mask_head = nn.Conv2d(config.fine_width, (FINE_STRIDE // MASK_STRIDE) ** 2, 1)
        self.site = Site(config.site_examples) if config.site_examples else None
        self.general: Network | None = None
        if self.site:
            plain = deepcopy(config)
            plain.site_examples = 0
            self.general = Network().build(plain)
        return self

    def describe(self, views: Tensor, is_repeat: Tensor | None) -> list[Tensor]:
        if is_repeat is None:
            return self.backbone(views)
        is_new = ~is_repeat.flatten()
        rows = torch.where(is_new, is_new.cumsum(0) - 1, torch.arange(len(views), device=views.device) % 2)
        return [pick(features, rows) for features in self.backbone(pick(views, is_new.nonzero()[:, 0]))]

    def maps(
        self, pixel_values: Tensor, pixel_mask: Tensor, is_still: Tensor | None, is_repeat: Tensor | None = None
    ) -> Maps:
        views = pixel_values.flatten(0, 1).to(self.heat_head.weight.dtype, memory_format=torch.channels_last)
        valid = self.valid_cells(pixel_mask)
        coarse_valid = F.avg_pool2d(valid, COARSE_STRIDE // FINE_STRIDE)
        stride_4, stride_8, stride_16, stride_32 = self.describe(views, is_repeat)
        is_still = None if is_still is None else is_still.repeat_interleave(2)
        coarse, matches = self.coarse(stride_16, stride_32, coarse_valid, is_still)
        features = self.fine(stride_4, stride_8, coarse, matches.flow)

        return Maps(
            heat=self.heat_head(features).float(),
            boxes=cell_boxes(self.box_head(features).float(), FINE_STRIDE),
            masks=F.pixel_shuffle(self.mask_head(features), FINE_STRIDE // MASK_STRIDE)[:, 0].float(),
            visibility=self.visibility_head(coarse)[:, 0].float(),
            flow=matches.flow.float(),
            matching=matches.log_probability,
        )

    def is_at_site(self, pixel_values: Tensor, pixel_mask: Tensor) -> Tensor | None:
        """`(batch,)`, true for the pairs that a tuned model's own weights serve; None if they serve all."""
        if self.site is None or self.training:
            return None
        return self.site(scene_descriptors(self.backbone, pixel_values, pixel_mask)) >= self.config.site_likeness

    def chosen_maps(self, at_site: Tensor | None, *inputs: Any) -> Maps:
        is_eager = not torch.compiler.is_exporting()
        if at_site is None or self.general is None or (is_eager and at_site.all()):
            return self.maps(*inputs)
        general = self.general.maps(*inputs)
        if is_eager and not at_site.any():
            return general
        rows = at_site.repeat_interleave(2)
        both = zip(self.maps(*inputs), general, strict=True)
        return Maps(*(torch.where(rows.view(-1, *[1] * (own.ndim - 1)), own, other) for own, other in both))

    def valid_cells(self, pixel_mask: Tensor) -> Tensor:
        valid = pixel_mask[:, None].to(self.heat_head.weight.dtype)
        return F.avg_pool2d(valid, FINE_STRIDE).repeat_interleave(2, 0)

    @model_forward
    def forward(
        self,
        pixel_values: Tensor,
        pixel_mask: Tensor,
        is_still: Tensor | None = None,
        is_tiled: Tensor | None = None,
        is_repeat: Tensor | None = None,
        labels: dict[str, Tensor] | None = None,
        rehearsal: dict[str, Any] | None = None,
        at_site: Tensor | None = None,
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
            rehearsal: Other inputs, with the `answers` that the loss holds the model to.
            at_site: What `is_at_site` said of the whole frames, if these are tiles of them.
            unused: The rest of the processor's output, which is for post-processing.
        """
        if at_site is None:
            at_site = self.is_at_site(pixel_values, pixel_mask)
        if is_tiled is not None and is_tiled.any():
            network = partial(self.forward, is_still=is_still, is_repeat=is_repeat, at_site=at_site, return_dict=True)
            return replace(run_in_levels(network, pixel_values, pixel_mask, self.config), at_site=at_site)
        maps = self.chosen_maps(at_site, pixel_values, pixel_mask, is_still, is_repeat)
        loss = None if labels is None else total_loss(maps, labels, FINE_STRIDE, COARSE_STRIDE)
        if loss is not None and rehearsal:
            now = self.maps(rehearsal["pixel_values"], rehearsal["pixel_mask"], rehearsal["is_still"])
            loss = loss + drift_loss(now, rehearsal["answers"])

        with torch.no_grad():
            boxes, scores = decode_peaks(
                maps.heat.sigmoid() * (self.valid_cells(pixel_mask) > 0), maps.boxes, self.config.candidates
            )
            count = None if labels is None else self.config.candidates  # `Trainer` joins batches of one shape only
            outputs = {
                "boxes": boxes[:, :count],
                "scores": scores[:, :count],
                "masks": maps.masks.sigmoid(),
                "flow": maps.flow * COARSE_STRIDE,
                "visibility": maps.visibility.sigmoid(),
            }
        by_pair = {name: x.unflatten(0, (-1, 2)) for name, x in outputs.items()}
        return ChangeCorrespondenceOutput(loss, **by_pair, at_site=at_site)
