"""Find what changed between two photos. Importing this package registers its task, model and processor."""

from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .drawing import draw
from .io.images import ImageError
from .models.bundled import DEFAULT_CHECKPOINT
from .models.cyws.configuration import CywsConfig
from .models.cyws.modeling import CywsModel
from .models.default.configuration import ChangeCorrespondenceConfig
from .models.default.modeling import ChangeCorrespondenceModel
from .models.simsac.configuration import SimSacConfig
from .models.simsac.modeling import SimSacModel
from .pipeline import ChangeCorrespondencePipeline
from .postprocess.paper_pairing import PaperPairing
from .processing import ChangeCorrespondenceProcessor

__all__ = [
    "DEFAULT_CHECKPOINT",
    "ChangeCorrespondenceConfig",
    "ChangeCorrespondenceModel",
    "ChangeCorrespondencePipeline",
    "ChangeCorrespondenceProcessor",
    "CywsConfig",
    "CywsModel",
    "ImageError",
    "PaperPairing",
    "SimSacConfig",
    "SimSacModel",
    "draw",
]

for _model in ChangeCorrespondenceModel, CywsModel, SimSacModel:
    _config = _model.config_class
    AutoConfig.register(_config.model_type, _config)
    AutoModel.register(_config, _model)
    AutoImageProcessor.register(_config, image_processor_classes={"pil": ChangeCorrespondenceProcessor})
    AutoProcessor.register(_config, ChangeCorrespondenceProcessor)
PIPELINE_REGISTRY.register_pipeline(
    "change-correspondence",
    ChangeCorrespondencePipeline,
    pt_model=AutoModel,
    default={"model": (DEFAULT_CHECKPOINT, None)},
    type="image",
)
