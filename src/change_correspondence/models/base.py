"""What the architectures share as transformers models."""

from typing import Any

from safetensors.torch import save
from transformers import PreTrainedModel

from ..io.files import digest


class DetectorModel(PreTrainedModel):
    config: Any  # a `DetectorConfig`
    main_input_name = "pixel_values"
    input_modalities = ("image",)  # type: ignore[assignment]
    accepts_loss_kwargs = False  # or `Trainer` would take the loss to be averaged over accumulated batches already

    def digest(self) -> str:
        """It differs if the weights do, or the size that they work at."""
        weights = save({name: tensor.contiguous() for name, tensor in self.state_dict().items()})
        return digest(weights, str(self.config.working_size).encode())

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoModel") -> None:
        """Loading as remote code calls this, after which saving would copy source files that cannot load alone."""
