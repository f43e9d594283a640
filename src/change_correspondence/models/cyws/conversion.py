"""The released CYWS and image-diff checkpoints as a `CywsModel`."""

import re
from pathlib import Path

from torch import Tensor

from ...io.pickles import load_tensors
from .configuration import CywsConfig
from .modeling import CywsModel

# Our name for a tensor becomes theirs by all of these substitutions, in order.
RENAMES = (
    (r"^backbone\.embedder\.embedder\.convolution", "unet_model.encoder.conv1"),
    (r"^backbone\.embedder\.embedder\.normalization", "unet_model.encoder.bn1"),
    (r"^backbone\.encoder\.stages\.(\d)\.layers", lambda match: f"unet_model.encoder.layer{int(match[1]) + 1}"),
    (r"\.layer\.(\d)\.convolution", lambda match: f".conv{int(match[1]) + 1}"),
    (r"\.layer\.(\d)\.normalization", lambda match: f".bn{int(match[1]) + 1}"),
    (r"shortcut\.convolution", "downsample.0"),
    (r"shortcut\.normalization", "downsample.1"),
    (r"^attention\.(\d)\.query", r"coattention_modules.\1.attention_layer.query_dimensionality_reduction"),
    (r"^attention\.(\d)\.key", r"coattention_modules.\1.attention_layer.reference_dimensionality_reduction"),
    (r"^decoder", "unet_model.decoder.blocks"),
    (r"gate(\d)\.squeeze", r"attention\1.attention.cSE.1"),
    (r"gate(\d)\.excite", r"attention\1.attention.cSE.3"),
    (r"gate(\d)\.spatial", r"attention\1.attention.sSE.0"),
    (r"^heat_head", "centernet_head.heatmap_head"),
    (r"^size_head", "centernet_head.wh_head"),
    (r"^offset_head", "centernet_head.offset_head"),
    (r"^matching_classifier", "fc_matching"),
)


def published_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)  # type: ignore[call-overload]
    return name


def convert(path: Path) -> CywsModel:
    """Every tensor of the file must have its place in the model, and every place its tensor."""
    checkpoint = load_tensors(path)
    weights = checkpoint.get("state_dict") if isinstance(checkpoint, dict) else None
    if not isinstance(weights, dict):
        raise ValueError(f"{path} is not a Lightning checkpoint: it has no state_dict")
    is_fine_tuned = "fc_matching.weight" in weights
    model = CywsModel(CywsConfig() if is_fine_tuned else CywsConfig(detr_weight=0.0, contrastive_weight=0.0))
    places = model.state_dict()
    names = {published_name(name): name for name in places}
    for problem, keys in {"lacks": names.keys() - weights.keys(), "has unknown": weights.keys() - names.keys()}.items():
        if keys:
            listed = ", ".join(sorted(map(str, keys))[:3]) + f" and {len(keys) - 3} more" * (len(keys) > 3)
            raise ValueError(f"{path} {problem} tensors: {listed}")

    state = {}
    for theirs, ours in names.items():
        tensor, shape, has_two_logits = weights[theirs], tuple(places[ours].shape), theirs.startswith("fc_matching")
        expected = (2, *shape[1:]) if has_two_logits else shape
        if not isinstance(tensor, Tensor) or tensor.shape != expected:
            actual = tuple(tensor.shape) if isinstance(tensor, Tensor) else "no tensor"
            raise ValueError(f"{path}: {theirs} should have shape {expected}, but is {actual}")
        # A softmax over two logits is a sigmoid of their difference.
        state[ours] = tensor[1:] - tensor[:1] if has_two_logits else tensor
    model.load_state_dict(state)
    return model.eval()
