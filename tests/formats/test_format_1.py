"""What the first release stored still opens and resumes. write_format_1.py describes the files."""

import json
import tarfile
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, pipeline

from change_correspondence.data.sources import open_pairs

TRAIN = "train --model start --data pairs --output stopped --steps 10 --batch-size 2 --working-size 96"
JOB = "detect", "--output", "job"


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path)
    for path in tmp_path.glob("job/*.json*"):
        path.write_text(path.read_text().replace("/tmp/format_1", str(tmp_path)))
    monkeypatch.chdir(tmp_path)


def test_tuned_checkpoint_gives_the_scores_that_it_gave():
    pipe = pipeline("change-correspondence", model="stopped")
    outputs = pipe.forward(pipe.preprocess(("visits/monday/0.jpg", "visits/friday/0.jpg")))
    expected = torch.tensor(json.loads(Path("found.json").read_text())["scores"])
    torch.testing.assert_close(outputs.scores[0, :, :3], expected, rtol=1e-4, atol=0)


def test_datasets_open_whole():
    assert [pair.changes[0].box_after.tolist() for pair in open_pairs("pairs")] == [
        [30, 40, 70, bottom] for bottom in range(80, 84)
    ]
    assert [pair.after.shape for pair in open_pairs("shards")] == [(96, 96, 3)] * 3


def test_synthesis_keeps_its_finished_files(command):
    shard = Path("shards/data/train-00000.parquet")
    written = shard.read_bytes()
    assert (
        command(*["synthesize", "visits/monday", "shards", "--pairs", "3", "--size", "96x96", "--workers", "1"])[0] == 0
    )
    assert shard.read_bytes() == written


def test_stopped_run_goes_on_from_its_step(command, caplog):
    code, printed, error = command(*TRAIN.split())
    assert code == 0, error
    assert "found a run at step 2" in caplog.text and "Trained for 10 steps" in printed


def test_stopped_job_keeps_its_results_and_does_the_rest(command, tmp_path):
    results = Path("job/results.jsonl")
    first = results.read_text()
    code, _, error = command(*JOB, tmp_path / "visits/monday", tmp_path / "visits/friday")
    assert code == 0, error
    assert results.read_text().startswith(first) and len(results.read_text().splitlines()) == 4
    assert "0.jpg" in Path("job/report.html").read_text()


def with_later_format(path):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | {"format": 99}))


def test_files_of_a_later_release_are_refused(command, tmp_path):
    torch.save({"format": 99}, "stopped/training_state.pt")
    assert "later release" in command(*TRAIN.split())[2]
    with_later_format("job/recipe.json")
    assert "later release" in command(*JOB, tmp_path / "visits/monday", tmp_path / "visits/friday")[2]
    with_later_format("start/config.json")
    with pytest.raises(ValueError, match="later release"):
        AutoModel.from_pretrained("start")


def test_a_stopped_run_is_not_published_and_a_finished_one_restores_its_model(command):
    assert "only partly trained" in command("publish", "model", "stopped", "--dry-run", "staged")[2]
    command(*TRAIN.split())
    weights = Path("stopped/model.safetensors").read_bytes()
    Path("stopped/model.safetensors").unlink()
    command(*TRAIN.split())
    assert Path("stopped/model.safetensors").read_bytes() == weights
    assert command("publish", "model", "stopped", "--dry-run", "staged")[0] == 0
    assert not json.loads(Path("staged/config.json").read_text())["learned_kinds"]
