"""Where tensors are placed, checked without a GPU."""

import numpy as np
import pytest
import torch
from scenes import BOX, TABLE, WITH_BADGE, tiny_cyws, tiny_simsac
from torch._subclasses import FakeTensorMode
from transformers import AutoModel

from change_correspondence import DEFAULT_CHECKPOINT, ChangeCorrespondenceConfig
from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.training.collator import Collator

PAIR = LabelledPair(TABLE, WITH_BADGE, [LabelledChange("added", BOX, BOX)], np.eye(3))


def default():
    return AutoModel.from_pretrained(DEFAULT_CHECKPOINT)


@pytest.mark.parametrize("build", [default, tiny_cyws, tiny_simsac])
@pytest.mark.parametrize("is_training", [False, True])
def test_a_model_makes_its_tensors_on_the_device_of_its_inputs(build, is_training):
    model = build().train(is_training)
    batch = Collator(model.config)([PAIR, PAIR])
    with torch.device("meta"):  # a tensor made without a device lands here, and cannot be mixed with the others
        outputs = model(**batch)
        outputs.loss.backward()
    assert all(tensor.is_cpu for tensor in outputs.values()) and outputs.loss.isfinite()


def test_tiles_and_a_shared_reference_stay_on_the_device_of_the_inputs(pipe):
    model, inputs = default(), pipe.processor([(TABLE, WITH_BADGE)] * 2, min_size=7)
    inputs["is_repeat"] = torch.tensor([[False, False], [True, True]])
    assert inputs["is_tiled"].all()
    with torch.device("meta"), torch.inference_mode():
        assert model(**inputs).scores.max() > 0.5


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_the_default_architecture_on_a_fake_gpu(dtype):
    config = ChangeCorrespondenceConfig()
    with FakeTensorMode(), torch.no_grad():
        with torch.device("cuda"):
            model = AutoModel.from_config(config, dtype=dtype).eval()
            pixels, mask, is_still = torch.zeros(1, 2, 3, 64, 96), torch.ones(1, 64, 96) > 0, torch.ones(1) > 0
        maps = model.maps(pixels, mask, is_still)
    assert {(tensor.device.type, tensor.dtype) for tensor in maps} == {("cuda", torch.float32)}
