"""The network as an ONNX graph with a free batch and frame size."""

import logging
import warnings
from pathlib import Path

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn
from torch.export import Dim

from ...geometry import SIZE_DIVISOR
from ...io.files import replacing
from .modeling import ChangeCorrespondenceModel

INPUTS = ("pixel_values", "pixel_mask", "is_still")


class Flat(nn.Module):
    """Tensors in and out, as ONNX needs."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Tensor, pixel_mask: Tensor, is_still: Tensor) -> tuple[Tensor, ...]:
        outputs = self.model(pixel_values, pixel_mask, is_still)
        return outputs.to_tuple()


def export_onnx(model: nn.Module, path: Path) -> None:
    if not isinstance(model, ChangeCorrespondenceModel):
        raise ValueError(f"only the default architecture can be exported, not {type(model).__name__}")
    batch, height, width = Dim("batch"), SIZE_DIVISOR * Dim("rows", min=2), SIZE_DIVISOR * Dim("columns", min=2)
    example = torch.zeros(3, 2, 3, 224, 288), torch.ones(3, 224, 288, dtype=torch.bool), torch.ones(3, dtype=torch.bool)
    shapes = {0: batch, 3: height, 4: width}, {0: batch, 1: height, 2: width}, {0: batch}
    outputs = (*model.config.outputs, "at_site") if model.site else model.config.outputs
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns about torchvision, which is not used
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        program = torch.onnx.export(
            Flat(model).eval(), example, input_names=INPUTS, output_names=outputs, dynamic_shapes=shapes, verbose=False
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # it holds stack traces, with the paths of this computer
    with replacing(path) as partial:
        program.save(partial, external_data=False)
