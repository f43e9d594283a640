"""What every architecture returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from torch import Tensor, nn
from transformers.utils import ModelOutput, can_return_tuple


@dataclass
class ChangeCorrespondenceOutput(ModelOutput):
    """Candidates for each view. Axis 1 is (before, after), and positions are pixels of `pixel_values`.

    Every model gives `boxes` and `scores`; the rest is None where a model lacks it.

    Args:
        loss: The training loss, when `labels` are given.
        boxes: `(batch, 2, candidates, 4)` xyxy boxes. If the config `tells_kind`, they are the objects that this
            view has and the other lacks; otherwise they are all changes.
        scores: `(batch, 2, candidates)` from 0 to 1, best first. A score of 0 is padding.
        embeddings: `(batch, 2, candidates, channels)` what each box looks like.
        masks: `(batch, 2, rows, columns)` probability that a cell belongs to such an object or change.
        flow: `(batch, 2, 2, rows, columns)` xy offset from a cell to the same place in the other view.
        visibility: `(batch, 2, rows, columns)` probability that the other view shows the same place.
        at_site: `(batch,)` from a tuned model: true if its tuned weights gave the answer, and not its starting ones.
    """

    loss: Tensor | None = None
    boxes: Tensor | None = None
    scores: Tensor | None = None
    embeddings: Tensor | None = None
    masks: Tensor | None = None
    flow: Tensor | None = None
    visibility: Tensor | None = None
    at_site: Tensor | None = None


def model_forward(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `return_dict`, and makes a model in training mode take the `augmented` half of a collator's batch."""

    @wraps(forward)
    def choosing(self: nn.Module, *args: Any, augmented: dict[str, Any] | None = None, **inputs: Any) -> Any:
        return forward(self, **augmented) if augmented and self.training else forward(self, *args, **inputs)

    return can_return_tuple(choosing)
