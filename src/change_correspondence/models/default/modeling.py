"""The default architecture as a transformers model."""

from torch import nn
from transformers import initialization as init

from ..backbones.mobilenet import ScaledConv
from ..base import DetectorModel
from ..shared.correspondence import CoAttention
from .configuration import ChangeCorrespondenceConfig
from .network import Network

HEAT_BIAS = -4.0  # changes are rare, so an untrained head starts near zero


class ChangeCorrespondenceModel(Network, DetectorModel):
    """`Network`, which can also be loaded, saved and trained as any transformers model is."""

    config_class = ChangeCorrespondenceConfig

    def __init__(self, config: ChangeCorrespondenceConfig) -> None:
        super().__init__(config)
        self.build(config)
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

    def freeze_as_configured(self) -> None:
        self.backbone.freeze(self.config.frozen_stages)
        if self.general:
            self.general.requires_grad_(False)
