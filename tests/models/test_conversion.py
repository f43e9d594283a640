"""A checkpoint with the published names and shapes, and a plain forward pass that reads it by those names."""

import argparse
import gzip
import os

import pytest
import torch
from torch.nn import functional as F
from transformers import AutoModel

ENCODER, DECODER = "unet_model.encoder", "unet_model.decoder.blocks"
STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))
ATTENTION = "coattention_modules.{}.attention_layer.{}_dimensionality_reduction"


@pytest.fixture(scope="module")
def weights():
    torch.manual_seed(0)
    state = {}

    def conv(name, outputs, inputs, kernel=1, norm=None):
        state[f"{name}.weight"] = torch.randn(outputs, inputs, kernel, kernel) / (inputs * kernel**2) ** 0.5
        if norm:
            state.update({f"{norm}.{part}": torch.rand(outputs) + 0.5 for part in ("weight", "running_var")})
            state.update({f"{norm}.{part}": torch.randn(outputs) / 9 for part in ("bias", "running_mean")})
            state[f"{norm}.num_batches_tracked"] = torch.tensor(7)
        else:
            state[f"{name}.bias"] = torch.randn(outputs) / 9

    conv(f"{ENCODER}.conv1", 64, 3, 7, norm=f"{ENCODER}.bn1")
    inputs = 64
    for stage, (width, depth) in enumerate(STAGES, 1):
        for block in (f"{ENCODER}.layer{stage}.{index}" for index in range(depth)):
            for k, shape in enumerate([(width, inputs, 1), (width, width, 3), (4 * width, width, 1)], 1):
                conv(f"{block}.conv{k}", *shape, norm=f"{block}.bn{k}")
            if block.endswith(".0"):
                conv(f"{block}.downsample.0", 4 * width, inputs, norm=f"{block}.downsample.1")
            inputs = 4 * width
    for level in range(3):
        for role in "query", "reference":
            conv(ATTENTION.format(level, role), 256 >> level, 2048 >> level)
    for block, (inputs, outputs) in enumerate([(6144, 256), (1280, 256), (512, 128), (192, 128), (128, 64)]):
        for k, width in (1, inputs), (2, outputs):
            conv(f"{DECODER}.{block}.conv{k}.0", outputs, width, 3, norm=f"{DECODER}.{block}.conv{k}.1")
            for part, shape in {
                "cSE.1": (width // 16, width),
                "cSE.3": (width, width // 16),
                "sSE.0": (1, width),
            }.items():
                if block < 4:
                    conv(f"{DECODER}.{block}.attention{k}.attention.{part}", *shape)
    for head, outputs in {"heatmap": 1, "wh": 2, "offset": 2}.items():
        conv(f"centernet_head.{head}_head.0", 64, 64, 3)
        conv(f"centernet_head.{head}_head.2", outputs, 64)
    assert len(state) == 450
    return state


def reference_maps(state, image, other):
    def conv(x, name, stride=1, norm=None):
        weight = state[f"{name}.weight"]
        x = F.conv2d(x, weight, state.get(f"{name}.bias"), stride, weight.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return F.batch_norm(x, *(state[f"{norm}.{part}"] for part in parts)) if norm else x

    def encode(x):
        taps = [conv(x, f"{ENCODER}.conv1", 2, f"{ENCODER}.bn1").relu()]
        x = F.max_pool2d(taps[0], 3, 2, 1)
        for stage, (_, depth) in enumerate(STAGES, 1):
            for index in range(depth):
                block, stride = f"{ENCODER}.layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1
                y = conv(x, f"{block}.conv1", 1, f"{block}.bn1").relu()
                y = conv(conv(y, f"{block}.conv2", stride, f"{block}.bn2").relu(), f"{block}.conv3", 1, f"{block}.bn3")
                x = (y + (x if index else conv(x, f"{block}.downsample.0", stride, f"{block}.downsample.1"))).relu()
            taps.append(x)
        return taps[::-1]

    def gate(x, name):
        channels = conv(conv(x.mean((2, 3), keepdim=True), f"{name}.cSE.1").relu(), f"{name}.cSE.3")
        return x * channels.sigmoid() + x * conv(x, f"{name}.sSE.0").sigmoid()

    own, theirs = encode(image), encode(other)
    for level in range(3):
        query = conv(own[level], ATTENTION.format(level, "query")).flatten(2)
        key = conv(theirs[level], ATTENTION.format(level, "reference")).flatten(2)
        attended = theirs[level].flatten(2) @ (query.mT @ key).softmax(-1).mT
        own[level] = torch.cat([own[level], attended.view(own[level].shape)], 1)
    x = own[0]
    for index, block in enumerate(f"{DECODER}.{index}" for index in range(5)):
        x = F.interpolate(x, scale_factor=2)
        x = gate(torch.cat([x, own[index + 1]], 1), f"{block}.attention1.attention") if index < 4 else x
        for k in 1, 2:
            x = conv(x, f"{block}.conv{k}.0", 1, f"{block}.conv{k}.1").relu()
        x = gate(x, f"{block}.attention2.attention") if index < 4 else x
    heads = (f"centernet_head.{name}_head" for name in ("heatmap", "wh", "offset"))
    return [conv(conv(x, f"{head}.0").relu(), f"{head}.2")[0] for head in heads]


class Settings(dict):
    """Lightning stores its hyperparameters in a subclass of dict."""


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_converted_model_computes_what_the_published_one_does(weights, command, tmp_path):
    extras = {"hyper_parameters": Settings(args=argparse.Namespace(lr=1e-4)), "trap": MakesFolder(tmp_path / "ran")}
    with gzip.open(tmp_path / "cyws.ckpt.gz", "wb", compresslevel=0) as file:
        torch.save({"state_dict": weights, "callbacks": {Settings: {"best": torch.ones(1)}}} | extras, file)
    assert command("convert", tmp_path / "cyws.ckpt.gz", tmp_path / "model")[0] == 0
    assert not (tmp_path / "ran").exists()

    pixels = torch.rand(1, 2, 3, 64, 64)
    outputs = AutoModel.from_pretrained(tmp_path / "model")(pixels)
    heat, sizes, offsets = reference_maps(weights, pixels[:, 0], pixels[:, 1])
    row, column = divmod(int(heat.argmax()), 64)
    center, reach = torch.tensor([column, row]) + offsets[:, row, column], sizes[:, row, column] / 2
    assert 0.01 < heat.max().sigmoid() < 0.9999
    torch.testing.assert_close(outputs.scores[0, 0, 0], heat.max().sigmoid(), atol=1e-4, rtol=0)
    torch.testing.assert_close(outputs.boxes[0, 0, 0], torch.cat([center - reach, center + reach]), atol=1e-2, rtol=0)


def test_two_logit_classifier_keeps_its_probabilities(weights, command, tmp_path):
    theirs, embeddings = torch.nn.Linear(4096, 2), torch.randn(5, 4096)
    torch.save({"state_dict": weights | theirs.state_dict(prefix="fc_matching.")}, tmp_path / "id.ckpt")
    command("convert", tmp_path / "id.ckpt", tmp_path / "model")
    ours = AutoModel.from_pretrained(tmp_path / "model").matching_classifier
    torch.testing.assert_close(ours(embeddings).sigmoid()[:, 0], theirs(embeddings).softmax(-1)[:, 1])


@pytest.mark.parametrize(
    ("name", "tensor", "complaint"),
    [
        ("centernet_head.wh_head.2.bias", None, "lacks"),
        ("centernet_head.wh_head.2.bias", torch.ones(3), "shape"),
        ("segmentation_head.weight", torch.ones(3), "unknown"),
    ],
)
def test_strict_about_keys_and_shapes(weights, command, tmp_path, name, tensor, complaint):
    hollow = {key: torch.zeros(()).expand(value.shape) for key, value in weights.items() if key != name}
    torch.save({"state_dict": hollow | ({} if tensor is None else {name: tensor})}, tmp_path / "odd.ckpt")
    code, _, error = command("convert", tmp_path / "odd.ckpt", tmp_path / "model")
    assert code == 2 and name in error and complaint in error
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("name", ["page.ckpt", "page.ckpt.gz"])
def test_file_that_is_no_checkpoint(command, tmp_path, name):
    (tmp_path / name).write_text("<html>Quota exceeded</html>")
    code, _, error = command("convert", tmp_path / name, tmp_path / "model")
    assert code == 2 and name in error and error.count("\n") == 1
