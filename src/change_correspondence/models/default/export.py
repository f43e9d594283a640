"""The network as an ONNX graph with a free batch and frame size."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim

from ...files import replacing
from ...geometry import SIZE_DIVISOR
from .modeling import ChangeCorrespondenceModel

INPUTS = ("pixel_values", "pixel_mask", "is_still")
OUTPUTS = ("boxes", "scores", "masks", "flow", "visibility")


class Flat(nn.Module):
    """Tensors in and out, as ONNX needs."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Tensor, pixel_mask: Tensor, is_still: Tensor) -> tuple[Tensor, ...]:
        outputs = self.model(pixel_values, pixel_mask, is_still)
        return tuple(outputs[name] for name in OUTPUTS)


def export_onnx(model: nn.Module, path: Path) -> None:
    if not isinstance(model, ChangeCorrespondenceModel):
        raise ValueError(f"only the default architecture can be exported, not {type(model).__name__}")
    batch, height, width = Dim("batch"), SIZE_DIVISOR * Dim("rows", min=2), SIZE_DIVISOR * Dim("columns", min=2)
    example = torch.zeros(3, 2, 3, 224, 288), torch.ones(3, 224, 288, dtype=torch.bool), torch.ones(3, dtype=torch.bool)
    shapes = {0: batch, 3: height, 4: width}, {0: batch, 1: height, 2: width}, {0: batch}
    with warnings.catch_warnings(action="ignore"), replacing(path) as partial:
        torch.onnx.export(
            Flat(model).eval(),
            example,
            partial,
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=shapes,
            external_data=False,
            verbose=False,
        )
