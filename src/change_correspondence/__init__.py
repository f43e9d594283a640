"""Find what changed between two photos. Importing this package registers its task, model and processor."""

from pathlib import Path

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .drawing import draw
from .images import ImageError
from .models.default.configuration import ChangeCorrespondenceConfig
from .models.default.modeling import ChangeCorrespondenceModel
from .pipeline import ChangeCorrespondencePipeline
from .processing import ChangeCorrespondenceProcessor

__all__ = [
    "DEFAULT_CHECKPOINT",
    "ChangeCorrespondenceConfig",
    "ChangeCorrespondenceModel",
    "ChangeCorrespondencePipeline",
    "ChangeCorrespondenceProcessor",
    "ImageError",
    "draw",
]

DEFAULT_CHECKPOINT = str(Path(__file__).parent / "checkpoints" / "default")

AutoConfig.register(ChangeCorrespondenceConfig.model_type, ChangeCorrespondenceConfig)
AutoModel.register(ChangeCorrespondenceConfig, ChangeCorrespondenceModel)
AutoProcessor.register(ChangeCorrespondenceConfig, ChangeCorrespondenceProcessor)
PIPELINE_REGISTRY.register_pipeline(
    "change-correspondence",
    ChangeCorrespondencePipeline,
    pt_model=AutoModel,
    default={"model": (DEFAULT_CHECKPOINT, None)},
    type="image",
)
