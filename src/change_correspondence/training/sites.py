"""Gives a tuned model its starting model to fall back on, for scenes that are unlike those it was tuned on."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from ..data.schema import LabelledPair
from ..models.default.modeling import ChangeCorrespondenceModel
from ..models.default.site import scene_descriptors
from ..processing import ChangeCorrespondenceProcessor

MOST_LIKENESS_NEEDED = 0.65  # other views of one place reach 0.8, and other places seldom 0.6
MARGIN = 0.1
ODD_SHARE = 0.1  # of the held-out pairs, such as those with a covered lens


def without_fallback(model: Any) -> Any:
    """Removes the model's fallback, and returns the general model: that fallback, or else a copy of the model."""
    general, model.general, model.site = model.general, None, None
    model.config.site_examples = 0
    return general or deepcopy(model)


def move_threshold_into_weights(model: Any, threshold: float) -> None:
    """Shift the model's scores so that `threshold` keeps the boxes that its own did.

    A threshold holds for all scenes, and these weights only for those that they were tuned on.
    """
    wanted, own = torch.tensor([threshold, model.config.threshold]).logit(eps=0.01).tolist()
    with torch.no_grad():
        model.heat_head.bias += wanted - own
    model.config.threshold = threshold


def with_fallback(
    tuned: Any, general: Any, trained_on: Iterable[LabelledPair], held_out: Iterable[LabelledPair]
) -> Any:
    """The more the held-out pairs differ from the others, the more scenes the tuned weights serve."""
    examples = descriptors(tuned, trained_on)
    usual_likeness = (descriptors(tuned, held_out) @ examples.T).amax(1).quantile(ODD_SHARE).item()
    config = deepcopy(tuned.config)
    config.site_examples = len(examples)
    config.site_likeness = round(min(MOST_LIKENESS_NEEDED, usual_likeness - MARGIN), 3)
    model = ChangeCorrespondenceModel(config)
    general_weights = {f"general.{name}": weight for name, weight in general.state_dict().items()}
    model.load_state_dict(tuned.state_dict() | general_weights | {"site.examples": examples})
    return model.eval()


@torch.no_grad()
def descriptors(model: Any, pairs: Iterable[LabelledPair]) -> Tensor:
    processor = ChangeCorrespondenceProcessor(model.config)
    batches = (processor((pair.before, pair.after)).to(model.device) for pair in pairs)
    return torch.cat([scene_descriptors(model.backbone, x["pixel_values"], x["pixel_mask"]) for x in batches])
