from transformers import PreTrainedConfig


class ChangeCorrespondenceConfig(PreTrainedConfig):
    """The default architecture, and the settings that its processor reads.

    Args:
        threshold: The lowest score reported as a change.
        working_size: Photos are compared at about this many pixels squared, whatever their shape.
        smallest_change: The side of the smallest change that the weights were trained to find, in working pixels.
        coarse_width: Channels of the decoder at strides 16 and 32.
        fine_width: Channels of the decoder at stride 8.
        frozen_stages: How many of the backbone's six stages training leaves as they are.
        candidates: Boxes proposed for each view.
    """

    model_type = "change-correspondence"

    threshold: float = 0.4
    working_size: int = 288
    smallest_change: int = 8
    coarse_width: int = 96
    fine_width: int = 48
    frozen_stages: int = 6
    candidates: int = 100
