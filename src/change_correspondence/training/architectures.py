"""How each architecture is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.schema import LabelledPair
from ..models.configuration import DetectorConfig
from ..models.cyws.configuration import CywsConfig
from ..models.default.configuration import ChangeCorrespondenceConfig
from ..models.simsac.configuration import SimSacConfig
from ..preprocess.framing import Frame
from .dense_targets import change_targets, no_targets, object_targets


@dataclass(frozen=True)
class Architecture:
    dense_targets: Callable[[LabelledPair, Frame], dict[str, np.ndarray]]  # what it learns from, beside boxes
    tuning_settings: Callable[[float | None], dict[str, Any]]  # for a learning rate, or for its own
    takes_any_size: bool  # so that it can train on crops, at the resolution that the labels need
    learns_visibility: bool  # so that it needs some pairs that are not comparable
    keeps_ability: bool  # when tuned: it rehearses general pairs, and holds its starting weights for other scenes


def muon_settings(rate: float | None) -> dict[str, Any]:
    return {"optimizer": "muon", "learning_rate": rate or 1e-3}


def adamw_settings(rate: float | None) -> dict[str, Any]:
    rate = rate or 1e-4
    return {"optimizer": "adamw", "learning_rate": rate, "backbone_learning_rate": rate, "weight_decay": 5e-4}


ARCHITECTURES = {
    ChangeCorrespondenceConfig.model_type: Architecture(
        object_targets, muon_settings, takes_any_size=True, learns_visibility=True, keeps_ability=True
    ),
    CywsConfig.model_type: Architecture(
        no_targets, adamw_settings, takes_any_size=False, learns_visibility=False, keeps_ability=False
    ),
    SimSacConfig.model_type: Architecture(
        change_targets, adamw_settings, takes_any_size=False, learns_visibility=False, keeps_ability=False
    ),
}


def architecture_of(config: DetectorConfig) -> Architecture:
    return ARCHITECTURES[config.model_type]
