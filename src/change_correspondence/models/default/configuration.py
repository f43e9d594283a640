from typing import ClassVar

from ...preprocess.framing import AlignedFraming
from ..configuration import DetectorConfig


class ChangeCorrespondenceConfig(DetectorConfig):
    """The default architecture.

    Args:
        coarse_width: Channels of the decoder at strides 16 and 32.
        fine_width: Channels of the decoder at stride 8.
        frozen_stages: How many of the backbone's six stages training leaves as they are.
        site_examples: If not 0, the model remembers this many of the pairs that it was tuned on, and holds the
            weights that it started from. Those serve every pair that is unlike them all.
        site_likeness: How like one of them a pair must be for the tuned weights to serve it.
    """

    model_type = "change-correspondence"
    tells_kind: ClassVar[bool] = True
    outputs: ClassVar[tuple[str, ...]] = ("boxes", "scores", "masks", "flow", "visibility")

    threshold: float = 0.5
    coarse_width: int = 96
    fine_width: int = 48
    frozen_stages: int = 6
    site_examples: int = 0
    site_likeness: float = 0.65

    def framing(self) -> AlignedFraming:
        return AlignedFraming(self.working_size, self.smallest_change)
