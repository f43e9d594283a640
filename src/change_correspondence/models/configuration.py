import json
import os
from pathlib import Path
from typing import Any, ClassVar

from transformers import PreTrainedConfig
from transformers.utils import IMAGE_PROCESSOR_NAME

from ..io.files import check_format
from ..preprocess.framing import Framing

REMOTE_CODE_FIELDS = ("auto_map", "custom_pipelines")
CHECKPOINT_FORMAT = 1


class DetectorConfig(PreTrainedConfig):
    """What the processor reads from every architecture's config.

    Args:
        format: The version of the checkpoint's files.
        threshold: The lowest score reported as a change.
        working_size: Photos are compared at about this many pixels squared.
        largest_whole_side: A frame of more than this many pixels squared is compared in tiles.
        smallest_change: The side of the smallest change that the weights were trained to find, in working pixels.
        candidates: Boxes proposed for each view. The default architecture proposes more in a crowded one.
        pixels_are_fallback: Report changes that only the pixels show just when the model finds none. A tuned model
            has learned what counts, but this still keeps it from a false all-clear.
        learned_kinds: False after tuning on labels that gave no kinds, when the kinds would be guesses.
    """

    # Whether a view's boxes are the objects that only it has, or every change wherever the object is.
    tells_kind: ClassVar[bool]
    outputs: ClassVar[tuple[str, ...]]  # the fields of `ChangeCorrespondenceOutput` that the model gives

    format: int = CHECKPOINT_FORMAT
    threshold: float = 0.25
    working_size: int = 256
    largest_whole_side: int = 384
    smallest_change: int = 8
    candidates: int = 100
    pixels_are_fallback: bool = True
    learned_kinds: bool = True

    def __post_init__(self, **kwargs: Any) -> None:
        check_format("The checkpoint", self.format, CHECKPOINT_FORMAT)
        super().__post_init__(**kwargs)

    def framing(self) -> Framing:
        """How this architecture takes its photos."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Without what `publish` adds, which points to a file that a saved folder lacks."""
        return {name: value for name, value in super().to_dict().items() if name not in REMOTE_CODE_FIELDS}

    def processor_settings(self) -> dict[str, Any]:
        return {"image_processor_type": "ChangeCorrespondenceProcessor", "config": self.to_diff_dict()}

    def save_pretrained(self, save_directory: str | os.PathLike, push_to_hub: bool = False, **kwargs: Any) -> None:
        """`AutoImageProcessor` never reads config.json, so the settings also go where it looks."""
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        settings = json.dumps(self.processor_settings(), indent=2, sort_keys=True)
        Path(save_directory, IMAGE_PROCESSOR_NAME).write_text(settings + "\n")
        super().save_pretrained(save_directory, push_to_hub, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoConfig") -> None:
        """Nothing, as in `DetectorModel`."""
