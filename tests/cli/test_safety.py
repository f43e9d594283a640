"""Nothing is lost, leaked, or cleared without having been compared."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import BOX, TABLE, WITH_BADGE
from transformers import AutoConfig, AutoProcessor, pipeline

from change_correspondence import DEFAULT_CHECKPOINT
from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.data.sources import open_pairs
from change_correspondence.data.storage import write_pairs


@pytest.fixture
def visits(tmp_path, example):
    for visit, photo in zip(("monday", "friday"), example, strict=True):
        (tmp_path / visit).mkdir()
        for name in "a.jpg", "b.jpg":
            shutil.copy(photo, tmp_path / visit / name)
    return tmp_path / "monday", tmp_path / "friday"


@pytest.mark.parametrize("option", [{"ignore": [[0, 0, 600, 400]]}, {"min_size": 1000}])
def test_options_that_exclude_everything_give_no_all_clear(pipe, example, option):
    assert pipe(example, **option)["cause"] == "nothing_to_compare"


def test_an_ignored_area_is_reported_and_does_not_count_against_the_pair(pipe):
    covered = TABLE.copy()
    covered[:, :270] = 40
    result = pipe((TABLE, covered), ignore=[[0, 0, 280, 400]])
    assert result["verdict"] == "unchanged"
    assert result["ignored"] == {"share": 0.467, "boxes": [{"xmin": 0, "ymin": 0, "xmax": 280, "ymax": 400}]}
    assert result["alignment"]["overlap_before"] == pytest.approx(0.53, abs=0.06)


def test_evaluate_misses_nothing_in_an_ignored_area(command, tmp_path):
    changes = [LabelledChange("added", BOX, BOX), LabelledChange("added", None, np.array([10.0, 10, 50, 50]))]
    write_pairs([LabelledPair(TABLE, WITH_BADGE, changes)], tmp_path / "pairs")
    assert json.loads(command("evaluate", tmp_path / "pairs", "--json", "--ignore", "0,0,90,90")[1])["recall"] == 1


def test_calibration_learns_nothing_from_black_frames(command, tmp_path):
    write_pairs([LabelledPair(TABLE * 0, TABLE * 0)] * 3, tmp_path / "pairs")
    code, _, error = command("calibrate", tmp_path / "pairs", "--rate", 1)
    assert code == 2 and "none of them could be compared" in error


def test_linked_folders_are_compared_and_raw_files_reported(command, visits, tmp_path):
    for visit in visits:
        (tmp_path / f"{visit.name}_all").mkdir()
        (tmp_path / f"{visit.name}_all/linked").symlink_to(visit)
        (visit / "loop").symlink_to(visit)
        for name in "a.dng", "alone.dng":
            (visit / name).touch()
    code, printed, _ = command("detect", tmp_path / "monday_all", tmp_path / "friday_all", "--json")
    verdicts = {Path(entry["after"]).name: entry["verdict"] for entry in map(json.loads, printed.splitlines())}
    assert code == 2 and verdicts == {"a.jpg": "changed", "b.jpg": "changed", "alone.dng": "error"}


def test_a_resumed_job_prints_every_pair_and_drops_those_that_are_gone(command, visits, tmp_path):
    arguments = "detect", *visits, "--output", tmp_path / "job", "--json"
    first = command(*arguments)[1]
    assert command(*arguments)[1] == first
    for visit in visits:
        (visit / "b.jpg").unlink()
    assert command(*arguments)[1] == (tmp_path / "job/results.jsonl").read_text() == first.splitlines(True)[0]


def test_a_report_holds_no_local_folders_or_passwords(command, visits, tmp_path):
    (visits[0] / "unmatched.jpg").touch()
    command("detect", *visits, "--output", tmp_path / "folders")
    url = "http://ann:hunter2@127.0.0.1:1/cam.jpg?token=secret"
    (tmp_path / "pairs.csv").write_text(f"before,after\n{visits[0]}/a.jpg,{url}\n{visits[0]}/a.jpg,\n")
    command("detect", tmp_path / "pairs.csv", "--output", tmp_path / "table")
    reports = "".join((tmp_path / job / "report.html").read_text() for job in ("folders", "table"))
    assert "monday/unmatched.jpg: the file is empty" in reports and "127.0.0.1:1/cam.jpg" in reports
    assert not any(private in reports for private in (str(tmp_path.parent), "hunter2", "secret"))


def test_a_published_dataset_holds_no_folders_and_no_trailing_data(command, tmp_path):
    (tmp_path / "pairs").mkdir()
    Image.fromarray(TABLE).save(photo := tmp_path / "pairs/a.jpg")
    photo.write_bytes(photo.read_bytes() + b"GPS 51.5 N")
    row = {"before_file_name": "a.jpg", "after_file_name": "a.jpg", "changes": [], "id": "C:\\clients\\a.jpg"}
    row |= {"source": "/clients/a.jpg", "credits": [{"photo": "clients/a.jpg", "license": "CC0"}]}
    (tmp_path / "pairs/metadata.jsonl").write_text(json.dumps(row))
    assert command("publish", "dataset", tmp_path / "pairs", "--dry-run", tmp_path / "staged")[0] == 0
    published = repr(open_pairs(tmp_path / "staged").rows[0])
    assert "a.jpg" in published and "clients" not in published and "GPS 51" not in published


def test_two_datasets_with_one_folder_name_are_not_confused(command, tmp_path):
    for level in 10, 20:
        photo, folder = np.full((32, 32, 3), level, np.uint8), tmp_path / str(level)
        write_pairs([LabelledPair(photo, photo)], folder / "pairs")
        command("publish", "dataset", folder / "pairs", "--dry-run", folder / "shards")
        assert (open_pairs(folder / "shards")[0].before == level).all()


def test_a_picture_never_replaces_its_mask(command, example, tmp_path):
    Image.new("L", (600, 400)).save(mask := tmp_path / "mask.png")
    code, _, error = command("detect", *example, "--ignore", mask, "--output", mask)
    assert code == 2 and "overwrite" in error and Image.open(mask).size == (600, 400)


def test_an_empty_output_folder_is_filled_in_place(tmp_path):
    (folder := tmp_path / "private").mkdir(0o700)
    before = folder.stat()
    write_pairs([LabelledPair(TABLE, TABLE)], folder)
    assert (folder.stat().st_ino, folder.stat().st_mode) == (before.st_ino, before.st_mode)
    assert len(open_pairs(folder)) == 1 and len(list(folder.iterdir())) == 3


def test_a_saved_pipeline_and_processor_keep_their_settings(tmp_path):
    pipeline("change-correspondence", threshold=0.9).save_pretrained(tmp_path)
    AutoProcessor.from_pretrained(tmp_path, working_size=128).save_pretrained(tmp_path)
    config = AutoConfig.from_pretrained(tmp_path)
    assert (config.threshold, config.working_size) == (0.9, 128)


def test_one_line_names_a_bad_device_checkpoint_or_recipe(command, example, visits, tmp_path):
    shutil.copytree(DEFAULT_CHECKPOINT, tmp_path / "model")
    (tmp_path / "model/model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "model/recipe.json").write_text("[]")
    mistakes = {
        "no device": (*example, "--device", "gpu"),
        "Git LFS": (*example, "--model", tmp_path / "model"),
        "damaged": (*visits, "--output", tmp_path / "model"),
    }
    for words, arguments in mistakes.items():
        code, _, error = command("detect", *arguments)
        assert code == 2 and words in error and error.count("\n") == 1


def test_an_empty_cell_spoils_only_its_own_pair(pipe, example):
    outcomes = list(pipe.attempts([{"before": example[0], "after": cell} for cell in (None, np.nan, example[1])]))
    assert [isinstance(outcome, ValueError) for outcome in outcomes] == [True, True, False]
