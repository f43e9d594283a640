"""A ResNet U-Net with co-attention and a CenterNet head, which boxes every change in both of two unaligned views."""

import math
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor, nn
from transformers import ResNetModel
from transformers import initialization as init

from ..base import DetectorModel
from ..outputs import ChangeCorrespondenceOutput, model_forward
from ..shared.centers import has_area, highest_peaks
from ..shared.layers import cell_grid, take, to_tokens
from .configuration import CywsConfig
from .embeddings import crops, mean_under
from .layers import CrossAttention, DecoderBlock, head
from .losses import assign_candidates, centernet_loss, contrastive_loss, detr_loss

LOWEST_CROPPED_SCORE = 0.05  # each crop costs a pass through the encoder


class CywsModel(DetectorModel):
    config_class = CywsConfig

    def __init__(self, config: CywsConfig) -> None:
        config.check()
        super().__init__(config)
        self.backbone = ResNetModel(config.encoder_config())
        w4, w8, w16, w32 = config.encoder_widths
        self.attention = nn.ModuleList(map(CrossAttention, (w32, w16, w8), config.attention_widths, strict=True))
        inputs, skips = [2 * w32, *config.decoder_widths[:-1]], [2 * w16, 2 * w8, w4, config.encoder_stem_width]
        shapes = zip_longest(inputs, skips, config.decoder_widths, fillvalue=0)
        self.decoder = nn.ModuleList(DecoderBlock(*shape, upsamples=index < 5) for index, shape in enumerate(shapes))
        self.heat_head, self.size_head, self.offset_head = (head(config.decoder_widths[-1], n) for n in (1, 2, 2))
        width = w32 if config.embedding_features == "encoder" else 2 * (w32 + w16 + w8)
        self.matching_classifier = nn.Linear(2 * width, 1) if config.contrastive_weight else None
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if not isinstance(module, nn.Conv2d):
            return
        if module in (*self.size_head, *self.offset_head):
            init.normal_(module.weight, std=0.001)
        elif module in self.decoder.modules():
            init.kaiming_uniform_(module.weight, nonlinearity="relu")
        else:
            init.kaiming_uniform_(module.weight, a=5**0.5)
        if module is self.heat_head[-1]:
            init.constant_(module.get_parameter("bias"), math.log(0.1 / 0.9))

    def encode(self, images: Tensor) -> list[Tensor]:
        """Features at strides 2, 4, 8, 16 and 32. `ResNetModel` itself does not return the first."""
        features = [self.backbone.embedder.embedder(images.to(self.dtype, memory_format=torch.channels_last))]
        x = self.backbone.embedder.pooler(features[0])
        for stage in self.backbone.encoder.stages:
            features.append(x := stage(x))
        return features

    def compare(self, pixel_values: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The encoder's last map, and the decoder's inputs from coarse to fine, with the views interleaved."""
        # One call for each view, so that in training each has its own batch statistics, as published.
        views = [self.encode(images) for images in pixel_values.unbind(1)]
        features = [
            torch.stack([x.permute(0, 2, 3, 1) for x in level], 1).flatten(0, 1).permute(0, 3, 1, 2)
            for level in zip(*views, strict=True)
        ][::-1]
        return features[0], [attend(x) for attend, x in zip(self.attention, features, strict=False)] + features[3:]

    def embed(self, images: Tensor, encoded: Tensor, compared: list[Tensor], boxes: Tensor, wanted: Tensor) -> Tensor:
        if self.config.embedding_pooling == "mean":
            maps = [encoded] if self.config.embedding_features == "encoder" else compared[:3]
            return torch.cat([mean_under(features, boxes, images.shape[-1]) for features in maps], -1)
        embeddings = encoded.new_zeros(*boxes.shape[:2], encoded.shape[1])
        if wanted.any():
            cut = crops(images[wanted.nonzero()[:, 0]], boxes[wanted])
            embeddings[wanted] = torch.cat([self.encode(part)[-1].mean((2, 3)) for part in cut.split(32)])
        return embeddings

    def embed_boxes(self, pixel_values: Tensor, boxes: Tensor) -> Tensor:
        """The `(batch, 2, m, channels)` embeddings of any `(batch, 2, m, 4)` boxes."""
        boxes = boxes.flatten(0, 1)
        embeddings = self.embed(pixel_values.flatten(0, 1), *self.compare(pixel_values), boxes, has_area(boxes))
        return embeddings.float().unflatten(0, (-1, 2))

    @model_forward
    def forward(
        self, pixel_values: Tensor, labels: dict[str, Tensor] | None = None, **unused: Any
    ) -> ChangeCorrespondenceOutput:
        """
        Args:
            pixel_values: `(batch, 2, 3, side, side)` RGB from 0 to 1.
            labels: As `training.collator.collate` makes them; only `boxes` is read.
            unused: The rest of the processor's output, which is for post-processing.
        """
        encoded, compared = self.compare(pixel_values)
        x = compared[0]
        for block, skip in zip_longest(self.decoder, compared[1:]):
            x = block(x, skip)
        heat, sizes, offsets = (layers(x).float() for layers in (self.heat_head, self.size_head, self.offset_head))
        scores, cells = highest_peaks(heat.detach().sigmoid(), self.config.candidates)
        centers = cell_grid(heat)[cells] - 0.5 + take(to_tokens(offsets), cells)
        reach = take(to_tokens(sizes), cells) / 2
        boxes = torch.cat([centers - reach, centers + reach], -1)

        images, loss = pixel_values.flatten(0, 1), None
        if labels is not None:
            loss = self.total_loss(images, encoded, compared, (heat, sizes, offsets), boxes, labels["boxes"])
        with torch.no_grad():
            wanted = (scores >= LOWEST_CROPPED_SCORE) & (not self.training)
            embeddings = self.embed(images, encoded, compared, boxes, wanted).float()
        outputs = {"boxes": boxes.detach(), "scores": scores, "embeddings": embeddings}
        return ChangeCorrespondenceOutput(loss, **{name: x.unflatten(0, (-1, 2)) for name, x in outputs.items()})

    def total_loss(
        self,
        images: Tensor,
        encoded: Tensor,
        compared: list[Tensor],
        maps: tuple[Tensor, Tensor, Tensor],
        candidates: Tensor,
        true_boxes: Tensor,
    ) -> Tensor:
        """Eq. 2. The detection terms are summed over the two views."""
        config, side, truth = self.config, images.shape[-1], true_boxes.flatten(0, 1)
        assigned = take(candidates, assign_candidates(candidates / side, truth / side))
        loss = torch.zeros((), device=images.device)
        for view in slice(0, None, 2), slice(1, None, 2):
            heat, sizes, offsets = (x[view] for x in maps)
            loss = loss + config.centernet_weight * centernet_loss(heat, sizes, offsets, truth[view])
            loss = loss + config.detr_weight * detr_loss(assigned[view] / side, truth[view] / side)
        if self.matching_classifier is None:
            return loss

        def describe(boxes: Tensor) -> Tensor:
            return self.embed(images, encoded, compared, boxes.detach(), has_area(truth)).unflatten(0, (-1, 2))

        matched = describe(truth if config.contrastive_boxes == "true" else assigned)
        if_right = describe(truth) if config.contrastive_boxes == "both" else matched
        in_both = has_area(true_boxes).all(1)
        return loss + config.contrastive_weight * contrastive_loss(self.matching_classifier, matched, if_right, in_both)
