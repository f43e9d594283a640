"""Writes format_1.tar.xz. Run it with the `src` folder of commit 832b82c first on PYTHONPATH.

The archive holds what that release stores, made from the package's example photos:

    pairs/      a labelled dataset, from `import csv`
    shards/     a Parquet dataset, from `synthesize`
    start/      a narrow checkpoint, whose frozen backbone repeats one pattern so that it compresses
    stopped/    a run of `train` from start/, killed after its first save, with its training_state.pt
    visits/     two folders of photos, and job/, the output of a `detect` that compared only their first pair
    found.json  what the tuned checkpoint in stopped/ found in visits/
"""

import json
import os
import shutil
import tarfile
from pathlib import Path
from unittest.mock import patch

import torch
from PIL import Image
from transformers import pipeline

import change_correspondence
from change_correspondence import ChangeCorrespondenceConfig, ChangeCorrespondenceModel
from change_correspondence.training.state import RunState
from change_correspondence_cli import main

ARCHIVE = Path(__file__).resolve().with_name("format_1.tar.xz")
ROOT = Path("/tmp/format_1")  # a job records its folders, so the tests have to know this name
EXAMPLES = Path(change_correspondence.__file__).parent / "examples"
TRAIN = "train --model start --data pairs --output stopped --steps 10 --batch-size 2 --working-size 96"


def write_photos():
    for visit, example in ("monday", "before.jpg"), ("friday", "after.jpg"):
        Path("visits", visit).mkdir(parents=True)
        photo = Image.open(EXAMPLES / example).resize((240, 160))
        for number in range(4):
            path = Path("visits", visit, f"{number}.jpg")
            photo.rotate(number).save(path, quality=70)
            os.utime(path, (1_700_000_000, 1_700_000_000))  # whole seconds, which the archive keeps


def write_datasets():
    rows = [f"visits/monday/{number}.jpg,visits/friday/{number}.jpg,30,40,70,{80 + number}" for number in range(4)]
    Path("labels.csv").write_text("\n".join(["before,after,xmin,ymin,xmax,ymax", *rows]))
    assert main(["import", "csv", "labels.csv", "pairs"]) == 0
    assert main(["synthesize", "visits/monday", "shards", "--pairs", "3", "--size", "96x96", "--workers", "1"]) == 0


def write_stopped_run():
    torch.manual_seed(0)
    model = ChangeCorrespondenceModel(ChangeCorrespondenceConfig(coarse_width=8, fine_width=8))
    pattern = torch.randn(101)
    for weight in model.backbone.parameters():
        if weight.ndim > 1:
            weight.data = pattern[torch.arange(weight.numel()) % 101].view_as(weight) / weight[0].numel() ** 0.5
    model.save_pretrained("start")
    save = RunState.save

    def save_and_stop(state):
        save(state)
        raise KeyboardInterrupt

    with patch.object(RunState, "save", save_and_stop):
        main(TRAIN.split())
    pipe = pipeline("change-correspondence", model="stopped")
    outputs = pipe.forward(pipe.preprocess(("visits/monday/0.jpg", "visits/friday/0.jpg")))
    Path("found.json").write_text(json.dumps({"scores": outputs.scores[0, :, :3].tolist()}))


def write_stopped_job():
    assert main(["detect", f"{ROOT}/visits/monday", f"{ROOT}/visits/friday", "--output", "job"]) == 0
    results = Path("job/results.jsonl")
    results.write_text(results.read_text().splitlines(keepends=True)[0])
    Path("job/report.html").unlink()


if __name__ == "__main__":
    ROOT.mkdir()
    os.chdir(ROOT)
    write_photos()
    write_datasets()
    write_stopped_run()
    write_stopped_job()
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        archive.add(".")
    shutil.rmtree(ROOT)
