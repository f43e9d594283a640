from typing import ClassVar

from transformers import PreTrainedConfig


class DetectorConfig(PreTrainedConfig):
    """What the processor reads from every architecture's config.

    Args:
        threshold: The lowest score reported as a change.
        working_size: Photos are compared at about this many pixels squared.
        smallest_change: The side of the smallest change that the weights were trained to find, in working pixels.
        candidates: Boxes proposed for each view.
    """

    # Whether the network takes two views warped into one frame, or each photo squashed to a square.
    aligns_first: ClassVar[bool]
    # Whether a view's boxes are the objects that only it has, or every change wherever the object is.
    tells_kind: ClassVar[bool]

    threshold: float = 0.25
    working_size: int = 256
    smallest_change: int = 8
    candidates: int = 100
