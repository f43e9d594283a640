"""One pair that has been through the model, from which results follow without running it again."""

from dataclasses import dataclass, replace
from typing import Any

from ..models.configuration import DetectorConfig
from ..result import Result
from .conclusion import conclude
from .options import PostprocessOptions
from .prediction import Prediction


@dataclass
class Analysis:
    inputs: dict[str, Any]  # as the processor made them
    prediction: Prediction
    config: DetectorConfig
    options: PostprocessOptions

    def result(self, **options: Any) -> Result:
        """With the pipeline's options, apart from those given here, such as another `threshold`."""
        return conclude(self.prediction, self.config, replace(self.options, **options))
