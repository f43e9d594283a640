"""From a job's results to labels, directly and through a labelling tool's files."""

import json

import numpy as np
import pytest
from PIL import Image
from scenes import TABLE, WITH_BADGE

from change_correspondence.data.sources import open_joined, open_pairs
from change_correspondence.geometry import box_iou
from change_correspondence.jobs.comparing import compare_many
from change_correspondence.result import reported_boxes


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A changed pair whose after photo is shifted and stored on its side; an unchanged one; and a covered lens."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "later").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(TABLE).save(folder / "reference.png")
    Image.fromarray(np.rot90(WITH_BADGE[:, 120:])).save(folder / "later/1.jpg", exif=exif, quality=95)
    Image.fromarray(TABLE).save(folder / "later/2.jpg")
    Image.fromarray(TABLE * 0).save(folder / "later/3.jpg")
    compare_many(folder / "reference.png", folder / "later", folder / "job")
    return folder / "job"


def assert_is_the_changed_pair(pair, job):
    found = reported_boxes(json.loads((job / "results.jsonl").read_text().splitlines()[0]))
    assert pair.after.shape == (400, 480, 3) and [change.kind for change in pair.changes] == ["added"]
    assert box_iou(*found[0]) == 0  # so overlap alone would not pair them
    np.testing.assert_allclose(pair.boxes, found, atol=0.1)


def test_only_confirmed_pairs_become_negatives(command, job, tmp_path):
    assert "Left out 1 pair" in command("import", "job", job, tmp_path / "draft")[2]
    (pair,) = open_pairs(tmp_path / "draft")
    assert_is_the_changed_pair(pair, job)
    command("import", "job", job, tmp_path / "confirmed", "--confirm", "2.jpg")
    both = open_joined([tmp_path / "draft", tmp_path / "confirmed"])["train"]
    assert [len(pair.changes) for pair in both] == [1, 1, 0]
    assert "no photo named 3.jpg" in command("import", "job", job, tmp_path / "blind", "--confirm", "3.jpg")[2]


@pytest.mark.parametrize("keeps_attributes", [True, False])
def test_coco_round_trip(command, job, tmp_path, keeps_attributes):
    command("draft", "coco", job, tmp_path / "draft")
    coco = json.loads((file := tmp_path / "draft/annotations/instances_default.json").read_text())
    for annotation in () if keeps_attributes else coco["annotations"]:
        del annotation["attributes"]
    file.write_text(json.dumps(coco))
    assert "Left out 1 pair" in command("import", "coco", file, tmp_path / "pairs")[2]
    (pair,) = open_pairs(tmp_path / "pairs")
    assert_is_the_changed_pair(pair, job)


def test_label_studio_round_trip(command, job, tmp_path):
    command("draft", "label-studio", job, tmp_path / "draft")
    tasks = json.loads((file := tmp_path / "draft/tasks.json").read_text())
    submitted = [task | {"annotations": [{"result": task["predictions"][0]["result"]}]} for task in tasks]
    skipped = tasks[1] | {"annotations": [{"result": [], "was_cancelled": True}]}
    file.write_text(json.dumps([*submitted, skipped, tasks[0]]))
    assert "Left out 2 pairs" in command("import", "label-studio", file, tmp_path / "pairs")[2]
    changed, unchanged = open_pairs(tmp_path / "pairs")
    assert_is_the_changed_pair(changed, job)
    assert not unchanged.changes
