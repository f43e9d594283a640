"""Training in two real processes. Run as a program, this file is one of them."""

import os
import subprocess
import sys
from pathlib import Path

import torch
from scenes import tiny_cyws
from transformers import AutoModel

from change_correspondence import DEFAULT_CHECKPOINT
from change_correspondence.data.storage import read_pairs
from change_correspondence.training.batches import LabelledBatches
from change_correspondence.training.loop import train
from change_correspondence.training.settings import TrainingSettings
from change_correspondence.training.validation import Validation


def work(data, output):
    pairs, record = read_pairs(data), {}
    for name, model in {"default": AutoModel.from_pretrained(DEFAULT_CHECKPOINT), "cyws": tiny_cyws()}.items():
        seen = []

        def draw(rng, pair, seen=seen):
            seen.append(pair.id)
            # One process never sees a change.
            pair.changes = pair.changes if os.environ["RANK"] == "0" and len(seen) > 2 else []
            return pair

        validation = Validation(list(pairs)[:3], 0.5)
        settings = TrainingSettings(2, accumulation=2, warmup_steps=1, validations=1)
        state = train(
            model, LabelledBatches(model.config, pairs, 1, draw=draw), output / name, settings, validation.recalibrated
        )
        judged = len(validation.judge(state.average))
        record[name] = {"seen": seen, "weights": model.state_dict(), "figures": state.figures, "judged": judged}
    torch.save(record, output / f"{os.environ['RANK']}.pt")


def test_two_processes_see_disjoint_data_and_end_alike(labelled, tmp_path):
    environment = os.environ | {"ACCELERATE_USE_CPU": "true", "PYTHONPATH": os.pathsep.join(sys.path)}
    launcher = "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"
    arguments = sys.executable, *launcher, "--local-addr=127.0.0.1", __file__, labelled, tmp_path
    subprocess.run(arguments, env=environment, check=True, timeout=240)
    first, second = (torch.load(tmp_path / f"{rank}.pt", weights_only=True) for rank in (0, 1))
    for name in "default", "cyws":
        assert sorted(first[name]["seen"] + second[name]["seen"]) == [f"p{index}" for index in range(8)]
        torch.testing.assert_close(first[name]["weights"], second[name]["weights"], atol=0, rtol=0)
        assert first[name]["figures"] == second[name]["figures"]
        assert first[name]["judged"] == second[name]["judged"] == 3
    assert not torch.equal(first["cyws"]["weights"]["heat_head.0.weight"], tiny_cyws().heat_head[0].weight)


if __name__ == "__main__":
    work(sys.argv[1], Path(sys.argv[2]))
