from typing import ClassVar

from ...preprocess.framing import SquareFraming
from ..configuration import DetectorConfig


class SimSacConfig(DetectorConfig):
    """The defaults are the published network.

    Args:
        encoder: "vgg16", or "mobilenet" for MobileNetV3-Large. It is frozen.
        coarse_size: The side of the second, smaller copy of each view, which levels 1 and 2 read.
        radius: How many cells local correlation reaches.
        cosine_correlation: Normalise features before local correlation, which a short training run needs.
        decoder_widths: The convolutions of each CMD and MMD.
        refinement_widths, refinement_dilations: The convolutions that refine the flow at `refined_levels`.
        level_weights: Of the losses, coarse to fine.
    """

    model_type = "simsac"
    tells_kind: ClassVar[bool] = False
    outputs: ClassVar[tuple[str, ...]] = ("boxes", "scores", "masks", "flow", "visibility")

    threshold: float = 0.5
    working_size: int = 520
    encoder: str = "vgg16"
    coarse_size: int = 256
    radius: int = 4
    cosine_correlation: bool = False
    decoder_widths: list[int] | tuple[int, ...] = (128, 128, 96, 64, 32)
    refinement_widths: list[int] | tuple[int, ...] = (128, 128, 128, 96, 64, 32)
    refinement_dilations: list[int] | tuple[int, ...] = (1, 2, 4, 8, 16, 1)
    refined_levels: list[int] | tuple[int, ...] = (2, 4)
    level_weights: list[float] | tuple[float, ...] = (0.32, 0.08, 0.02, 0.01)

    def check(self) -> None:
        if self.encoder not in ("vgg16", "mobilenet"):
            raise ValueError(f"encoder must be vgg16 or mobilenet, not {self.encoder}")
        if self.working_size % 8 or self.coarse_size % 16:
            raise ValueError("working_size must divide by 8, and coarse_size by 16")
        if len(self.refinement_widths) != len(self.refinement_dilations) or len(self.level_weights) != 4:
            raise ValueError("each refinement width needs a dilation, and each of the 4 levels a weight")

    def framing(self) -> SquareFraming:
        return SquareFraming(self.working_size)
