"""MobileNetV3-Large (Howard et al., 2019), with its batch normalisation folded into the convolutions."""

from collections.abc import Callable
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Blocks of each stage: expanded width, output width, kernel, stride, squeezed width (0 for no gate).
STAGES = (
    ((16, 16, 3, 1, 0),),
    ((64, 24, 3, 2, 0), (72, 24, 3, 1, 0)),
    ((72, 40, 5, 2, 24), (120, 40, 5, 1, 32), (120, 40, 5, 1, 32)),
    ((240, 80, 3, 2, 0), (200, 80, 3, 1, 0), (184, 80, 3, 1, 0), (184, 80, 3, 1, 0)),
    ((480, 112, 3, 1, 120), (672, 112, 3, 1, 168)),
    ((672, 160, 5, 2, 168), (960, 160, 5, 1, 240), (960, 160, 5, 1, 240)),
)
FIRST_HARDSWISH_STAGE = 3
OUTPUT_STAGES = (1, 2, 4, 5)


class ScaledConv(nn.Conv2d):
    """A convolution with a fixed gain for each channel, kept apart so that one learning rate suits all weights."""

    gain: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
        self.register_buffer("gain", torch.ones(outputs, 1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self._conv_forward(x, self.weight * self.gain, self.bias)


class Gate(nn.Module):
    def __init__(self, width: int, squeezed: int) -> None:
        super().__init__()
        self.reduce, self.expand = nn.Linear(width, squeezed), nn.Linear(squeezed, width)

    def forward(self, x: Tensor) -> Tensor:
        return x * F.hardsigmoid(self.expand(self.reduce(x.mean((2, 3))).relu()))[..., None, None]


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, ...], activation: Callable[..., Tensor]) -> None:
        super().__init__()
        expanded, outputs, kernel, stride, squeezed = shape
        self.expand = ScaledConv(inputs, expanded) if expanded != inputs else None
        self.depthwise = ScaledConv(expanded, expanded, kernel, stride, groups=expanded)
        self.gate = Gate(expanded, squeezed) if squeezed else nn.Identity()
        self.project = ScaledConv(expanded, outputs)
        self.activation, self.has_shortcut = activation, stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.expand(x), inplace=True) if self.expand else x
        y = self.project(self.gate(self.activation(self.depthwise(y), inplace=True)))
        return x + y if self.has_shortcut else y


class MobileNet(nn.Module):
    """Normalised RGB in; features at strides 4, 8, 16 and 32 out."""

    pretrained = "timm/mobilenetv3_large_100.ra_in1k"
    widths = tuple(STAGES[stage][-1][1] for stage in OUTPUT_STAGES)

    def __init__(self) -> None:
        super().__init__()
        width = STAGES[0][0][0]
        self.stem = ScaledConv(3, width, 3, 2)
        self.stages = nn.ModuleList()
        for index, shapes in enumerate(STAGES):
            blocks = nn.Sequential()
            for shape in shapes:
                blocks.append(InvertedResidual(width, shape, F.relu if index < FIRST_HARDSWISH_STAGE else F.hardswish))
                width = shape[1]
            self.stages.append(blocks)

    def forward(self, x: Tensor, levels: int = 4) -> list[Tensor]:
        x, features = F.hardswish(self.stem(x), inplace=True), []
        for stage in islice(self.stages, OUTPUT_STAGES[levels - 1] + 1):
            features.append(x := stage(x))
        return [features[index] for index in OUTPUT_STAGES[:levels]]

    def freeze(self, stages: int) -> None:
        """Let only the stages after the first `stages` learn. The stem goes with the first."""
        self.stem.requires_grad_(not stages)
        for index, stage in enumerate(self.stages):
            stage.requires_grad_(index >= stages)

    def load_timm_weights(self, weights: dict[str, Tensor]) -> None:
        """Take the state dict of `pretrained`."""
        state = {}

        def fold(name: str, convolution: str, norm: str) -> None:
            gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
            state[f"{name}.weight"], state[f"{name}.gain"] = weights[f"{convolution}.weight"], gain.view(-1, 1, 1, 1)
            state[f"{name}.bias"] = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]

        fold("stem", "conv_stem", "bn1")
        for stage, shapes in enumerate(STAGES):
            for block, shape in enumerate(shapes):
                ours, theirs = f"stages.{stage}.{block}", f"blocks.{stage}.{block}"
                names = {"expand": "conv_pw", "depthwise": "conv_dw", "project": "conv_pwl"}
                if stage == 0:
                    names = {"depthwise": "conv_dw", "project": "conv_pw"}
                for number, (our, their) in enumerate(names.items(), 1):
                    fold(f"{ours}.{our}", f"{theirs}.{their}", f"{theirs}.bn{number}")
                for layer in ("reduce", "expand") if shape[4] else ():
                    state[f"{ours}.gate.{layer}.weight"] = weights[f"{theirs}.se.conv_{layer}.weight"].flatten(1)
                    state[f"{ours}.gate.{layer}.bias"] = weights[f"{theirs}.se.conv_{layer}.bias"]
        self.load_state_dict(state)
