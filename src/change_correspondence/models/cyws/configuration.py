from typing import Any, ClassVar

from transformers import ResNetConfig

from ..configuration import DetectorConfig
from .framing import CywsFraming

CHOICES = {
    "contrastive_boxes": ("true", "predicted", "both"),
    "embedding_features": ("encoder", "decoder"),
    "embedding_pooling": ("mean", "crop"),
}


class CywsConfig(DetectorConfig):
    """The defaults are the paper's network and its Eq. 2.

    Args:
        encoder_layer_type, encoder_stem_width, encoder_widths, encoder_depths: The ResNet, as in `ResNetConfig`.
        attention_widths: Query and key channels at strides 32, 16 and 8.
        decoder_widths: One for each decoder block. Five reach stride 1; any more deepen the decoder there.
        centernet_weight, detr_weight, contrastive_weight: The terms of Eq. 2. A weight of 0 turns a term off, and
            without the contrastive term the model has no matching classifier.
        contrastive_boxes: Whose embeddings the contrastive term uses: "true", "predicted" or "both".
        embedding_features: Describe boxes by the "encoder"'s last map, or by the three that enter the "decoder".
        embedding_pooling: Take the "mean" of the cells under a box, or "crop" the box and encode it afresh.
    """

    model_type = "cyws"
    tells_kind: ClassVar[bool] = False
    outputs: ClassVar[tuple[str, ...]] = ("boxes", "scores", "embeddings")

    encoder_layer_type: str = "bottleneck"
    encoder_stem_width: int = 64
    encoder_widths: list[int] | tuple[int, ...] = (256, 512, 1024, 2048)
    encoder_depths: list[int] | tuple[int, ...] = (3, 4, 6, 3)
    attention_widths: list[int] | tuple[int, ...] = (256, 128, 64)
    decoder_widths: list[int] | tuple[int, ...] = (256, 256, 128, 128, 64)
    centernet_weight: float = 1.0
    detr_weight: float = 3.0
    contrastive_weight: float = 2.0
    contrastive_boxes: str = "true"
    embedding_features: str = "encoder"
    embedding_pooling: str = "mean"

    def encoder_config(self) -> ResNetConfig:
        settings: dict[str, Any] = {
            "layer_type": self.encoder_layer_type,
            "embedding_size": self.encoder_stem_width,
            "hidden_sizes": self.encoder_widths,
            "depths": self.encoder_depths,
        }
        return ResNetConfig(**settings)

    def check(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)}")
        if self.embedding_features == "decoder" and self.embedding_pooling == "crop":
            raise ValueError("a crop has no other view to attend to, so it can only take encoder features")
        if len(self.encoder_widths) != 4 or len(self.attention_widths) != 3 or len(self.decoder_widths) < 5:
            raise ValueError("the network needs 4 encoder widths, 3 attention widths and at least 5 decoder widths")
        if self.working_size % 32:
            raise ValueError(f"working_size must divide by 32, unlike {self.working_size}")

    def framing(self) -> CywsFraming:
        return CywsFraming(self.working_size)
