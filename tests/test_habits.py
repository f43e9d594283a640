"""What users of transformers and datasets do without looking it up."""

import base64
import io
import pickle
from pathlib import Path

import datasets
import pandas
import pytest
import torch
from transformers import AutoImageProcessor

from change_correspondence import DEFAULT_CHECKPOINT
from change_correspondence.data.parquet import RESULT_FEATURES
from change_correspondence.io.images import load_image

FORMS = {
    "file": lambda path: io.BytesIO(Path(path).read_bytes()),
    "base64": lambda path: base64.b64encode(Path(path).read_bytes()).decode(),
    "data URI": lambda path: "data:image/jpeg;base64," + base64.encodebytes(Path(path).read_bytes()).decode(),
    "undecoded": lambda path: {"bytes": None, "path": path},
    "batch of one": lambda path: torch.tensor(load_image(path)).permute(2, 0, 1)[None],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_image_gives_the_same_result(pipe, example, form):
    assert pipe(*map(FORMS[form], example), num_workers=2) == pipe(example)


def test_tables_give_a_result_for_each_row(pipe, example):
    columns = {"before": [example[0]] * 2, "after": list(example)}
    dataset, frame = datasets.Dataset.from_dict(columns), pandas.DataFrame(columns)
    for table in dataset[:2], frame:
        assert [result["verdict"] for result in pipe(table)] == ["unchanged", "changed"]
    assert pipe(frame.iloc[1]) == pipe(example)
    batched = dataset.map(lambda batch: {"verdict": [result["verdict"] for result in pipe(batch)]}, batched=True)
    assert list(batched["verdict"]) == ["unchanged", "changed"]
    mapped = dataset.map(pipe, features=datasets.Features(dataset.features | RESULT_FEATURES), writer_batch_size=1)
    assert mapped[1]["changes"] == pipe(example)["changes"]


def test_a_pipeline_can_be_pickled(pipe, example):
    assert pickle.loads(pickle.dumps(pipe))(example) == pipe(example)


def test_inputs_can_be_moved_and_cast(pipe, example):
    inputs = pipe.processor(example).to("cpu", torch.float16)
    (result,) = pipe.processor.post_process_change_correspondence(pipe.model(**inputs), inputs)
    assert len(result["changes"]) == len(pipe(example)["changes"])


def test_outputs_as_a_tuple(pipe, example):
    inputs = pipe.processor(example)
    boxes, scores, *_ = pipe.model(**inputs, return_dict=False)
    outputs = pipe.model(**inputs)
    assert torch.equal(boxes, outputs.boxes) and torch.equal(scores, outputs.scores)


def test_the_image_processor_is_the_processor(pipe, example, tmp_path):
    pipe.save_pretrained(tmp_path)
    for checkpoint in DEFAULT_CHECKPOINT, tmp_path:
        inputs = AutoImageProcessor.from_pretrained(checkpoint)(images=example, return_tensors="pt")
        assert torch.equal(inputs["pixel_values"], pipe.processor(example)["pixel_values"])
