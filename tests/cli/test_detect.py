import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image


def test_json_is_the_pipelines_result_and_nothing_else(command, pipe, example, tmp_path):
    code, printed, _ = command("detect", *example, "--json", "--output", tmp_path / "changes.png")
    assert code == 0 and json.loads(printed) == pipe(example)
    with Image.open(tmp_path / "changes.png") as picture:
        assert picture.width > 1200


def test_summary_says_how_much_was_compared_and_how_finely(command, pipe, example):
    printed, result = command("detect", *example)[1], pipe(example)
    assert printed.startswith("Changed: 3 changes")
    assert f"Compared {result['alignment']['overlap_before']:.0%}" in printed
    assert f"down to {result['min_size']} px" in printed
    assert command("detect", example[0], example[0])[1].startswith("Unchanged")


@pytest.mark.parametrize(
    ("content", "complaint"), [(None, "no such file"), (0, "empty"), (3, "not an image"), (9000, "truncated")]
)
def test_bad_file_gets_one_line_that_names_it(command, example, tmp_path, content, complaint):
    path = tmp_path / "my photo.jpg"
    if content is not None:
        path.write_bytes(Path(example[0]).read_bytes()[:content])
    code, printed, error = command("detect", example[0], path)
    assert (code, printed) == (2, "")
    assert error.count("\n") == 1 and str(path) in error and complaint in error


def test_picture_never_overwrites_a_photo(command, example, tmp_path):
    photo = Path(shutil.copy(example[0], tmp_path))
    assert command("detect", photo, example[1], "--output", photo)[0] == 2
    assert photo.read_bytes() == Path(example[0]).read_bytes()


def test_parsing_does_not_import_torch():
    program = "import sys, change_correspondence_cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_masks_are_saved_and_shown(command, pipe, example, tmp_path):
    command("detect", *example, "--output", tmp_path / "plain.png")
    options = "--output", tmp_path / "tinted.png", "--show-masks", "--save-masks", tmp_path / "masks"
    assert json.loads(command("detect", *example, "--json", *options)[1]) == pipe(example)
    assert (tmp_path / "plain.png").read_bytes() != (tmp_path / "tinted.png").read_bytes()
    for name, mask in pipe(example, return_masks=True)["masks"].items():
        with Image.open(tmp_path / "masks" / f"{name}.png") as saved:
            assert saved.tobytes() == mask.tobytes()
    assert command("detect", *example, *options)[0] == 2


def test_ignore_takes_boxes_or_a_mask(command, example, tmp_path):
    mask = Image.new("L", (600, 400))
    mask.paste(255, (400, 0, 600, 400))
    mask.save(tmp_path / "mask.png")
    for areas in [tmp_path / "mask.png"], ["400,0,600,200", "--ignore", "400,200,600,400"]:
        result = json.loads(command("detect", *example, "--json", "--ignore", *areas)[1])
        assert [change["kind"] for change in result["changes"]] == ["replaced"]
