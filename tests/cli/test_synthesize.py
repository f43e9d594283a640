import os
import shutil

import datasets
import numpy as np
import onnx
import pytest
import torch
from huggingface_hub import DatasetCard
from PIL import Image

from change_correspondence.data.sources import open_pairs
from change_correspondence.geometry import box_area, project_boxes


@pytest.fixture
def synthesize(command, photo_folder):
    def run(output, *options, photos=photo_folder):
        return command(
            "synthesize", photos, output, "--pairs", 7, "--shard-size", 3, "--size", "160x120", "--workers", 0, *options
        )

    return run


@pytest.fixture
def open_images(photo_folder, tmp_path):
    """Masks are files of another size than their photos. Only the first of each photo's is small enough."""
    shutil.copytree(photo_folder / "images", tmp_path / "open/train")
    (tmp_path / "open/masks").mkdir()
    for index in range(4):
        for name, side in ("m0abc_11", 120), ("m0b_c_22", 400):
            mask = np.zeros((720, 960), bool)
            mask[300 : 300 + side, 400 : 400 + side] = True
            Image.fromarray(mask).save(tmp_path / f"open/masks/{index}_{name}.png")
    return tmp_path / "open"


def shards(folder):
    return {path.name: path.read_bytes() for path in folder.glob("data/*.parquet")}


def test_parts_workers_and_resuming_give_the_same_files(synthesize, tmp_path):
    synthesize(whole := tmp_path / "whole")
    assert len(shards(whole)) == 3
    synthesize(tmp_path / "a", "--part", "1/2", "--workers", 2)
    synthesize(tmp_path / "b", "--part", "2/2")
    assert shards(tmp_path / "a") | shards(tmp_path / "b") == shards(whole)
    kept = (tmp_path / "b/data/train-00001.parquet").stat().st_mtime_ns
    synthesize(tmp_path / "b")
    assert shards(tmp_path / "b") == shards(whole)
    assert (tmp_path / "b/data/train-00001.parquet").stat().st_mtime_ns == kept
    code, _, error = synthesize(whole, "--seed", 1)
    assert code == 2 and "seed" in error


def test_plain_photos_give_a_dataset_with_a_card_and_credits(synthesize, photo_folder, tmp_path):
    synthesize(tmp_path, "--license", "CC0 <b>", photos=photo_folder / "images")
    rows = datasets.load_dataset(str(tmp_path), split="train")
    assert len(rows) == 7 and rows[0]["before"].size == (160, 120) and any(rows["changes"])
    assert rows[0]["credits"][0] == {"photo": rows[0]["source"], "license": "CC0 <b>"}
    card = DatasetCard.load(tmp_path / "README.md").text
    assert "classical" in card and "<b>" not in card
    assert (tmp_path / "preview.jpg").is_file()


@pytest.mark.parametrize("preset", ["coco-inpainted", "text"])
def test_boxes_of_a_preset_correspond(synthesize, tmp_path, preset):
    synthesize(tmp_path, "--preset", preset)
    pairs = [pair for pair in open_pairs(tmp_path) if pair.changes]
    assert len(pairs) > 4
    for pair in pairs:
        around = project_boxes(pair.boxes[:, 0], pair.homography)
        assert (around[:, :2] <= pair.boxes[:, 1, :2] + 1).all() and (around[:, 2:] >= pair.boxes[:, 1, 2:] - 1).all()


PAINTS_GREEN = """
<ir_version: 10, opset_import: ["": 18]>
lama (float[1, 3, 512, 512] image, float[1, 1, 512, 512] mask) => (float[1, 3, 512, 512] output)
<float[1, 3, 1, 1] green = {0, 1, 0}, float white = {255}>
{
    towards_green = Sub(green, image)
    inside = Mul(towards_green, mask)
    painted = Add(image, inside)
    output = Mul(painted, white)
}
"""


@pytest.mark.parametrize("name", ["big-lama.pt", "other.onnx"])
def test_a_file_that_is_not_lama_as_onnx_is_told_what_to_use(synthesize, open_images, tmp_path, name):
    torch.save({}, tmp_path / "big-lama.pt")  # a zip archive, as TorchScript is
    onnx.save(onnx.parser.parse_model(PAINTS_GREEN.replace("mask", "hole")), tmp_path / "other.onnx")
    options = "--preset", "openimages-inpainted", "--lama", tmp_path / name
    code, _, error = synthesize(tmp_path / "set", *options, photos=open_images)
    assert code == 2 and "Carve/LaMa-ONNX" in error and not (tmp_path / "set").exists()


def test_openimages_preset_with_lama(synthesize, open_images, tmp_path):
    onnx.save(onnx.parser.parse_model(PAINTS_GREEN), lama := tmp_path / "lama.onnx")
    options = "--preset", "openimages-inpainted", "--size", "300x226", "--lama", lama
    synthesize(tmp_path / "set", *options, photos=open_images)
    for pair in open_pairs(tmp_path / "set"):
        (change,) = pair.changes
        assert 0.01 < box_area(change.box_after) / (300 * 226) < 0.04
        assert abs(np.degrees(np.arcsin(pair.homography[0, 1]))) <= 10
        x, y = ((change.box_after[:2] + change.box_after[2:]) / 2).astype(int)
        np.testing.assert_allclose(pair.after[y, x], (0, 255, 0), atol=12)
    assert "LaMa" in DatasetCard.load(tmp_path / "set/README.md").text


def test_validation_pairs_use_other_photos(synthesize, photo_folder, tmp_path):
    (tmp_path / "photos").mkdir()
    for index in range(90):
        shutil.copy(photo_folder / "images/0.jpg", tmp_path / f"photos/{index}.jpg")
    synthesize(tmp_path / "set", "--validation-pairs", 3, photos=tmp_path / "photos")
    splits = datasets.load_dataset(str(tmp_path / "set"))
    train, validation = ({x["photo"] for row in rows["credits"] for x in row} for rows in splits.values())
    assert validation and not train & validation


def test_a_folder_with_other_files_is_refused(synthesize, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert synthesize(tmp_path)[0] == 2 and (tmp_path / "README.md").read_text() == "mine"


def test_a_truncated_photo_is_passed_over_and_edited_labels_are_noticed(command, photo_folder, tmp_path, caplog):
    shutil.copytree(photo_folder, photos := tmp_path / "photos")
    os.truncate(photos / "images/1.jpg", 2000)
    arguments = "synthesize", photos, tmp_path / "set", "--pairs", 4, "--size", "96x96", "--workers", 0
    assert command(*arguments)[0] == 0 and "1.jpg" in caplog.text
    (photos / "instances.json").write_text((photos / "instances.json").read_text().replace("170", "171"))
    assert "labels_digest" in command(*arguments)[2]
