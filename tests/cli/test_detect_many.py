import json
import shutil

import pytest
from PIL import Image
from scenes import TABLE, WITH_BADGE, WITH_COIN, assert_same
from skimage import data

ODD = "<img src=x onerror=alert(1)> é"
VERDICTS = {f"{ODD}.JPG": "changed", "b.png": "unchanged", "sub/c.png": "not_comparable"}


@pytest.fixture
def folders(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    for name, photo in zip(VERDICTS, (WITH_BADGE, TABLE, data.rocket()), strict=True):
        for path, pixels in ((before / name).with_suffix(".png"), TABLE), (after / name, photo):
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(pixels).save(path)
    (after / "._b.png").write_text("what a Mac leaves")
    (after / "notes.txt").touch()
    return before, after


def entries(text):
    return [json.loads(line) for line in text.splitlines()]


def test_folders_are_matched_by_name(command, pipe, folders):
    code, printed, _ = command("detect", *folders, "--json")
    assert code == 0
    assert {x["after"]: x["verdict"] for x in entries(printed)} == {str(folders[1] / k): v for k, v in VERDICTS.items()}
    for entry in entries(printed):
        assert_same(entry, pipe((entry["before"], entry["after"])))


def test_one_reference_against_a_folder(command, folders):
    for arguments in (folders[1] / "b.png", folders[1]), (folders[1], folders[1] / "b.png"):
        printed = command("detect", *arguments, "--json")[1]
        assert [entry["verdict"] for entry in entries(printed)] == ["changed", "not_comparable"]


def test_csv_of_pairs(command, folders, tmp_path):
    (tmp_path / "pairs.csv").write_text(
        f"Before;After\r\nbefore\\b.png;after\\{ODD}.JPG\r\nbefore/b.png;\r\n", "cp1252"
    )
    code, printed, error = command("detect", tmp_path / "pairs.csv", "--json")
    assert [entry["verdict"] for entry in entries(printed)] == ["changed", "error"]
    assert code == 2 and "line 3: there is no after photo" in error


def test_bad_and_unmatched_files_are_reported_and_the_rest_go_on(command, folders, tmp_path):
    Image.fromarray(data.chelsea()).save(folders[0] / "alone.png")
    (folders[1] / "b.png").write_bytes((folders[1] / "b.png").read_bytes()[:9000])
    code, printed, error = command("detect", *folders, "--output", tmp_path / "out")
    assert code == 2 and "b.png: image file is truncated" in error
    assert printed.startswith("Changed: 1, Not comparable: 1, Errors: 1, Without a partner: 1.")


@pytest.mark.parametrize(("name", "code"), [*zip(VERDICTS, (1, 0, 3), strict=True), ("gone.png", 2)])
def test_exit_codes(command, folders, name, code):
    assert command("detect", folders[0] / "b.png", folders[1] / name, "--exit-code")[0] == code


def test_resume_loses_and_repeats_nothing(command, folders, tmp_path):
    arguments, results = ("detect", *folders, "--json", "--output", tmp_path / "out"), tmp_path / "out/results.jsonl"
    whole = entries(command(*arguments)[1])
    results.write_text(results.read_text()[: len(json.dumps(whole[0])) + 40])  # a kill in the second line
    assert [entry["after"] for entry in entries(command(*arguments)[1])] == [entry["after"] for entry in whole]
    for resumed, entry in zip(entries(results.read_text()), whole, strict=True):
        assert_same(resumed, entry)
    assert command(*arguments, "--exit-code")[:2] == (1, results.read_text())

    Image.fromarray(WITH_COIN).save(folders[1] / "b.png")
    last = entries(command(*arguments)[1])[-1]
    assert last["after"].endswith("b.png") and last["verdict"] == "changed"
    assert len(entries(results.read_text())) == 3


def test_resume_with_another_model_or_setting_is_refused(command, pipe, folders, tmp_path):
    pipe.save_pretrained(tmp_path / "model")
    arguments = "detect", *folders, "--model", tmp_path / "model", "--output", tmp_path / "out"
    command(*arguments)
    assert "ignore None (now" in command(*arguments, "--ignore", "0,0,9,9")[2]
    type(pipe.model)(pipe.model.config).save_pretrained(tmp_path / "model")
    assert "model_digest" in command(*arguments)[2]


def test_report_stands_alone_and_shows_names_as_text(command, pipe, page, folders, tmp_path):
    command("detect", *folders, "--output", tmp_path / "out")
    for folder in folders:
        shutil.rmtree(folder)
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 9
    text = page.locator("body").text_content()
    assert f"{ODD}.JPG" in text and f"threshold{pipe.threshold}" in text
