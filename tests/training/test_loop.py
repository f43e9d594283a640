import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from change_correspondence import DEFAULT_CHECKPOINT, ChangeCorrespondenceConfig, ChangeCorrespondenceModel
from change_correspondence.data.photos import PhotoCollection
from change_correspondence.training.batches import SyntheticBatches
from change_correspondence.training.loop import train
from change_correspondence.training.settings import TrainingSettings


@pytest.fixture(scope="module")
def batches(photo_folder):
    return SyntheticBatches(ChangeCorrespondenceConfig(), PhotoCollection(photo_folder), 2, sizes={(96, 64): 1.0})


class StopsAtThree:
    def __init__(self, batches):
        self.batches = batches

    def __getitem__(self, index):
        if index == 3:
            raise KeyboardInterrupt
        return self.batches[index]


def test_resumed_run_ends_with_the_same_weights(batches, tmp_path):
    settings = TrainingSettings(5, save_every=2, warmup_steps=1)
    train(AutoModel.from_pretrained(DEFAULT_CHECKPOINT), batches, tmp_path / "whole", settings)
    with pytest.raises(KeyboardInterrupt):
        train(AutoModel.from_pretrained(DEFAULT_CHECKPOINT), StopsAtThree(batches), tmp_path / "broken", settings)
    halfway = load_file(tmp_path / "broken/model.safetensors")["heat_head.weight"].clone()
    train(ChangeCorrespondenceModel(ChangeCorrespondenceConfig()), batches, tmp_path / "broken", settings)
    whole, resumed = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "broken"))
    torch.testing.assert_close(resumed, whole)
    assert not torch.equal(halfway, resumed["heat_head.weight"])


def test_new_model_learns(batches, tmp_path):
    torch.manual_seed(0)
    model, batch = ChangeCorrespondenceModel(ChangeCorrespondenceConfig()), batches[1]
    model.backbone.load_state_dict(AutoModel.from_pretrained(DEFAULT_CHECKPOINT).backbone.state_dict())
    start = model(**batch).loss
    train(model, [batch] * 25, tmp_path, TrainingSettings(25, warmup_steps=1))
    assert model(**batch).loss < 0.6 * start


def test_a_saved_model_is_not_overwritten(pipe, batches, tmp_path):
    pipe.save_pretrained(tmp_path)
    with pytest.raises(FileExistsError):
        train(AutoModel.from_pretrained(tmp_path), batches, tmp_path, TrainingSettings(1))
