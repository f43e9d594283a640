"""VGG-16 (Simonyan and Zisserman, 2015) up to its fourth pooling."""

from torch import Tensor, nn

STAGES = ((64, 2), (128, 2), (256, 3), (512, 3))


class Vgg(nn.Module):
    """Normalised RGB in; features at strides 4, 8 and 16 out."""

    pretrained = "timm/vgg16.tv_in1k"
    widths = tuple(width for width, _ in STAGES[1:])

    def __init__(self) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for width, depth in STAGES:
            for _ in range(depth):
                self.features.append(nn.Conv2d(inputs, width, 3, padding=1)).append(nn.ReLU(inplace=True))
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    def forward(self, x: Tensor, levels: int = 3) -> list[Tensor]:
        pooled: list[Tensor] = []
        for layer in self.features:
            if len(pooled) > levels:
                break
            x = layer(x)
            if isinstance(layer, nn.MaxPool2d):
                pooled.append(x)
        return pooled[1:]

    def load_timm_weights(self, weights: dict[str, Tensor]) -> None:
        """Take the state dict of `pretrained`."""
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
