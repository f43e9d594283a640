"""Data workers start as fresh processes, so all that they are given must survive pickling."""

import os
import subprocess
import sys

import datasets
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, Trainer, TrainingArguments

from change_correspondence import DEFAULT_CHECKPOINT
from change_correspondence.training.collator import Collator


@pytest.fixture
def one_thread():
    """As in a worker. The rehearsal's answers differ in their last digits with the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize("streaming", [(), ("--streaming",)], ids=["whole", "streamed"])
def test_workers_do_not_alter_what_train_learns(command, labelled, tmp_path, streaming):
    datasets.load_dataset("imagefolder", data_dir=labelled, split="train").to_parquet(file := tmp_path / "a.parquet")
    for workers in "0", "2":
        options = "--steps", 2, "--batch-size", 2, "--workers", workers, *streaming
        assert command("train", "--data", file, "--output", tmp_path / workers, *options)[0] == 0
    torch.testing.assert_close(*(load_file(tmp_path / workers / "model.safetensors") for workers in "02"))


def test_stock_trainer_with_workers(labelled, tmp_path):
    model = AutoModel.from_pretrained(DEFAULT_CHECKPOINT)
    rows = datasets.load_dataset("imagefolder", data_dir=labelled, split="train")
    loading = {"per_device_train_batch_size": 2, "dataloader_num_workers": 2, "dataloader_pin_memory": False}
    arguments = TrainingArguments(tmp_path, max_steps=2, remove_unused_columns=False, report_to=[], **loading)
    assert np.isfinite(Trainer(model, arguments, Collator(model.config), rows).train().training_loss)


def test_accelerate_launches_two_processes_with_two_workers_each(labelled, tmp_path):
    # `--multi_gpu` is the launcher for several processes on one machine; the variable keeps them on the CPU.
    launcher = "launch", "--multi_gpu", "--num_processes=2", "--main_process_port=0", "--mixed_precision=no"
    options = "--data", labelled, "--output", tmp_path, "--steps=2", "--batch-size=1", "--workers=2"
    program = "-m", "change_correspondence_cli", "train", *options
    arguments = sys.executable, "-m", "accelerate.commands.accelerate_cli", *launcher, *program
    environment = os.environ | {"ACCELERATE_USE_CPU": "true"}
    printed = subprocess.run(arguments, env=environment, check=True, timeout=300, stdout=subprocess.PIPE).stdout
    assert printed.count(b"Trained for 2 steps") == 1
    assert '"processes": 2' in (tmp_path / "recipe.json").read_text()
