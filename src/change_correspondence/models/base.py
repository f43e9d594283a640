"""What the architectures share as transformers models."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from safetensors.torch import save
from transformers import PreTrainedModel
from transformers.utils import can_return_tuple

from ..io.files import digest


def model_forward(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `return_dict`, and makes a model in training mode take the `augmented` half of a collator's batch."""

    @wraps(forward)
    def choosing(self: PreTrainedModel, *args: Any, augmented: dict[str, Any] | None = None, **inputs: Any) -> Any:
        return forward(self, **augmented) if augmented and self.training else forward(self, *args, **inputs)

    return can_return_tuple(choosing)


class DetectorModel(PreTrainedModel):
    config: Any  # a `DetectorConfig`
    main_input_name = "pixel_values"
    input_modalities = ("image",)  # type: ignore[assignment]
    accepts_loss_kwargs = False  # or `Trainer` would take the loss to be averaged over accumulated batches already

    def freeze_as_configured(self) -> None:
        """Called once, when the model is made or loaded. What a user unfreezes afterwards stays so."""

    def post_init(self) -> None:
        super().post_init()
        self.freeze_as_configured()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded: Any = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if kwargs.get("output_loading_info") else loaded
        model.freeze_as_configured()  # loading makes every weight trainable
        return loaded

    def digest(self) -> str:
        """It differs if the weights do, or the size that they work at."""
        weights = save({name: tensor.contiguous() for name, tensor in self.state_dict().items()})
        return digest(weights, str(self.config.working_size).encode())

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoModel") -> None:
        """Loading as remote code calls this, after which saving would copy source files that cannot load alone."""
