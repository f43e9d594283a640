"""The parts between the encoder and the boxes."""

from torch import Tensor, nn
from torch.nn import functional as F

from ..shared.layers import conv_norm, join, other_view, to_map, to_tokens


class CrossAttention(nn.Module):
    """A view's map beside what it attends to in the other: one head, unscaled, with unprojected values."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Conv2d(channels, width, 1), nn.Conv2d(channels, width, 1)

    def forward(self, own: Tensor) -> Tensor:
        other = other_view(own)
        query, key = to_tokens(self.query(own)), to_tokens(self.key(other))
        attended = F.scaled_dot_product_attention(query, key, to_tokens(other), scale=1)
        return join(own, to_map(attended, own))


class SqueezeExcite(nn.Module):
    """scSE (Roy et al., 2018): the sum of a gate on channels and a gate on places."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(1, channels // 16)
        self.squeeze, self.excite = nn.Conv2d(channels, hidden, 1), nn.Conv2d(hidden, channels, 1)
        self.spatial = nn.Conv2d(channels, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        channel_gate = self.excite(self.squeeze(F.adaptive_avg_pool2d(x, 1)).relu()).sigmoid()
        return x * (channel_gate + self.spatial(x).sigmoid())


class DecoderBlock(nn.Module):
    def __init__(self, inputs: int, skip: int, outputs: int, upsamples: bool) -> None:
        super().__init__()
        self.upsamples = upsamples
        self.gate1 = SqueezeExcite(inputs + skip) if skip else nn.Identity()
        self.conv1, self.conv2 = conv_norm(inputs + skip, outputs, 3), conv_norm(outputs, outputs, 3)
        self.gate2 = SqueezeExcite(outputs) if skip else nn.Identity()

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        if self.upsamples:
            x = F.interpolate(x, scale_factor=2, mode="nearest")
        x = self.gate1(x if skip is None else join(x, skip))
        return self.gate2(self.conv2(self.conv1(x).relu_()).relu_())


def head(channels: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, padding=1), nn.ReLU(inplace=True), nn.Conv2d(channels, outputs, 1)
    )
