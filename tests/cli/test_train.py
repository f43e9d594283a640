import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import datasets
import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from scenes import TABLE, WITH_BADGE, tiny_cyws, tiny_simsac
from skimage import data
from transformers import AutoConfig, pipeline

from change_correspondence import DEFAULT_CHECKPOINT
from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.data.sources import open_pairs
from change_correspondence.data.storage import write_pairs

QUICK = "--steps", 2, "--batch-size", 2


def weights(folder):
    return load_file(folder / "model.safetensors")


def edited(labelled, folder, line, **fields):
    shutil.copytree(labelled, folder)
    rows = [json.loads(row) for row in (folder / "metadata.jsonl").read_text().splitlines()]
    rows[line - 1] |= fields
    (folder / "metadata.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


def test_tunes_holds_out_a_scene_and_compares(command, labelled, example, tmp_path):
    options = "--data", labelled, "--output", tmp_path, *QUICK, "--accumulation", 2, "--report-to", "tensorboard"
    code, printed, _ = command("train", *options)
    assert code == 0 and "On 2 pairs held out by scene" in printed and "Start   Tuned" in printed
    threshold = AutoConfig.from_pretrained(tmp_path).threshold
    assert printed.split("Threshold")[1].split()[1] == f"{threshold:.3f}"
    assert pipeline("change-correspondence", model=str(tmp_path))(example)["verdict"] == "changed"
    assert list(tmp_path.glob("logs/events*"))
    card = ModelCard.load(tmp_path / "README.md").text
    assert "on 6 pairs" in card and str(labelled.parent) not in card

    saved = (tmp_path / "model.safetensors").read_bytes()
    assert command("train", *options)[1] == printed
    code, _, error = command("train", *options, "--seed", 1)
    assert code == 2 and "seed 0 (now 1)" in error
    assert (tmp_path / "model.safetensors").read_bytes() == saved


def test_a_run_keeps_the_holdout_that_it_began_with(command, labelled, tmp_path, monkeypatch):
    pairs = [replace(pair, scene="ab"[index < 4]) for index, pair in enumerate(open_pairs(labelled))]
    write_pairs(pairs, tmp_path / "two scenes")
    train = "train", "--data", tmp_path / "two scenes", *QUICK, "--output"
    with monkeypatch.context() as patch:  # as format 1, which held out up to half and did not record that
        patch.setattr("change_correspondence.training.tuning.USUAL_GROUP_SHARE", None)
        command(*train, tmp_path / "begun")
    recipe = json.loads((tmp_path / "begun/recipe.json").read_text())
    del recipe["group_share"]
    (tmp_path / "begun/recipe.json").write_text(json.dumps(recipe))

    assert "On 4 pairs held out by scene" in command(*train, tmp_path / "begun")[1]
    assert "On 2 pairs held out by before photo" in command(*train, tmp_path / "new")[1]


def test_time_limit_ends_a_run(command, labelled, tmp_path):
    printed = command("train", "--data", labelled, "--output", tmp_path, "--max-minutes", 1e-5, "--batch-size", 1)[1]
    assert "Trained for 1 steps" in printed


def test_a_users_model_is_never_overwritten(command, labelled, tmp_path):
    shutil.copytree(DEFAULT_CHECKPOINT, mine := tmp_path / "mine")
    assert command("train", "--model", mine, "--data", labelled, "--output", mine, *QUICK)[0] == 2
    torch.testing.assert_close(weights(mine), load_file(f"{DEFAULT_CHECKPOINT}/model.safetensors"))


@pytest.mark.parametrize("streaming", [(), ("--streaming",)], ids=["whole", "streamed"])
def test_parquet(command, photo_folder, tmp_path, streaming):
    command("synthesize", photo_folder, tmp_path / "data", "--pairs", 9, "--size", "128x96", "--workers", 0)
    printed = command("train", "--data", tmp_path / "data", "--output", tmp_path / "run", "--steps", 2, *streaming)[1]
    assert "held out by source photo" in printed


def test_parquet_with_inferred_types_and_a_validation_set(command, labelled, tmp_path):
    datasets.load_dataset("imagefolder", data_dir=labelled, split="train").to_parquet(file := tmp_path / "a[1].parquet")
    printed = command("train", "--data", file, "--validation", labelled, "--output", tmp_path / "run", *QUICK)[1]
    assert "On 8 pairs of the validation set" in printed


@pytest.mark.parametrize("build", [tiny_cyws, tiny_simsac])
def test_other_architectures_in_mixed_precision(command, labelled, tmp_path, build):
    build().save_pretrained(start := tmp_path / "start")
    options = "--model", start, "--data", labelled, "--output", tmp_path / "run", *QUICK, "--mixed-precision", "bf16"
    subprocess.run([sys.executable, "-m", "change_correspondence_cli", "train", *map(str, options)], check=True)
    tuned = weights(tmp_path / "run")
    assert all(tensor.isfinite().all() for tensor in tuned.values())
    assert any(not torch.equal(tuned[name], old) for name, old in weights(start).items() if name.endswith("weight"))


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"changes": None}, "unlabelled"),
        ({"changes": [{"box_after": [300, 10, 340, 50]}]}, "outside the 192x144 after photo"),
        ({"after_file_name": "metadata.jsonl"}, "not an image"),
    ],
)
def test_bad_row_is_named_before_training(command, labelled, tmp_path, fields, complaint):
    data = edited(labelled, tmp_path / "data", 7, **fields)
    code, _, error = command("train", "--data", data, "--output", tmp_path / "run", *QUICK)
    assert code == 2 and "line 7" in error and complaint in error
    assert not (tmp_path / "run").exists()


KILLED_WHILE_SAVING = """
import os, signal, sys, torch
from change_correspondence_cli import main
save = torch.save
def half_save(state, path):
    save(state, path)
    if state["step"] == 3:
        os.truncate(path, 1000)
        os.kill(os.getpid(), signal.SIGKILL)
torch.save = half_save
main(sys.argv[1:])
"""


def test_run_killed_while_saving_ends_with_the_same_weights(command, labelled, tmp_path):
    arguments = ["train", "--data", str(labelled), "--steps", "4", "--batch-size", "2", "--output"]
    command(*arguments, tmp_path / "whole")
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, *arguments, tmp_path / "broken"])
    assert killed.returncode == -signal.SIGKILL
    assert command(*arguments, tmp_path / "broken")[0] == 0
    states = [torch.load(tmp_path / name / "training_state.pt", weights_only=True) for name in ("whole", "broken")]
    for part in "model", "average":
        torch.testing.assert_close(states[0]["parts"][part], states[1]["parts"][part], atol=0, rtol=0)
    torch.testing.assert_close(weights(tmp_path / "whole"), weights(tmp_path / "broken"), atol=0, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_fp16_on_cuda(labelled, tmp_path):
    options = "--data", labelled, "--output", tmp_path, "--steps", 20, "--mixed-precision", "fp16"
    subprocess.run([sys.executable, "-m", "change_correspondence_cli", "train", *map(str, options)], check=True)
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path).values())


def test_a_tuned_model_gives_its_starting_models_answers_on_other_scenes(command, pipe, tmp_path):
    box = np.array([20.0, 20, 60, 60])
    yards = [
        np.ascontiguousarray(data.brick()[step : step + 150, :200, None].repeat(3, 2)) for step in range(0, 60, 10)
    ]
    write_pairs([LabelledPair(x, x, [LabelledChange("added", box, box)]) for x in yards], tmp_path / "pairs")
    options = (
        "--data",
        tmp_path / "pairs",
        "--output",
        tmp_path / "run",
        "--working-size",
        pipe.model.config.working_size,
    )
    assert "General pair F1" in command("train", *options, "--steps", 6, "--batch-size", 2)[1]
    tuned = pipeline("change-correspondence", model=str(tmp_path / "run"))
    here, elsewhere = (yards[0], yards[0]), (TABLE[:150, 400:], WITH_BADGE[200:350, 400:])
    inputs = pipe.processor([here, elsewhere], alignment="fixed")
    scores, original = tuned.forward(inputs).scores, pipe.forward(inputs).scores
    assert not torch.allclose(scores[0], original[0], atol=1e-4)
    torch.testing.assert_close(scores[1], original[1])
