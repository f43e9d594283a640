"""What the architectures share as transformers models."""

from typing import Any

from transformers import PreTrainedModel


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

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoModel") -> None:
        """Loading as remote code calls this, after which saving would copy source files that cannot load alone."""
