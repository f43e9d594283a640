"""Each recipe in scripts/ trains for two steps. Random weights stand in for the downloaded backbones."""

import sys

import pytest
import torch
import train_cyws
import train_default
import train_simsac
from transformers import AutoModel, ResNetModel

from change_correspondence import CywsConfig
from change_correspondence.models.backbones.mobilenet import MobileNet


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    for script in train_default, train_simsac:
        monkeypatch.setattr(script, "hf_hub_download", lambda *names: None)
        monkeypatch.setattr(script, "load_file", lambda path: None)
    monkeypatch.setattr(MobileNet, "load_timm_weights", lambda self, weights: None)
    encoder = CywsConfig(**train_cyws.SMALL).encoder_config()
    monkeypatch.setattr(ResNetModel, "from_pretrained", lambda name: ResNetModel(encoder))


@pytest.mark.parametrize(
    ("script", "options"),
    [(train_default, []), (train_cyws, ["--small", "--layout", "photos"]), (train_simsac, ["--small"])],
    ids=["default", "cyws", "simsac"],
)
def test_a_script_trains_and_goes_on_with_more_steps(script, options, photo_folder, tmp_path, monkeypatch):
    weights = []
    for steps in "1", "2":
        arguments = [str(photo_folder), str(tmp_path), "--steps", steps, "--batch-size", "2", *options]
        monkeypatch.setattr(sys, "argv", ["script", *arguments])
        script.main()
        weights.append(torch.nn.utils.parameters_to_vector(AutoModel.from_pretrained(tmp_path).parameters()))
    assert weights[1].isfinite().all() and not torch.equal(*weights)
