"""`import` of the mask benchmarks, on small folders built to their layouts."""

import numpy as np
import pytest
from PIL import Image

from change_correspondence.data.storage import read_pairs

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
CHANGED = np.zeros((32, 48), bool)
CHANGED[8:16, 16:32] = True


def save(root, reference, query, mask, change=WHITE, background=BLACK, top=None):
    colors = np.where(CHANGED[..., None], change, background).astype(np.uint8)
    colors[:4] = top or background
    for name, pixels in {reference: np.full_like(colors, 50), query: np.full_like(colors, 200), mask: colors}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name)


def changesim(root):
    for folder in (
        "Test/Warehouse_6/Seq_0",
        "Test/Warehouse_6/Seq_0_dark",
        "Test/Warehouse_7/Seq_1_dust",
        "Train/Warehouse_0/Seq_0",
    ):
        save(root / f"Query_Seq_{folder}", "t0/rgb/3.png", "rgb/3.png", "change_segmentation/3.png", (25, 48, 16))


def vl_cmu_cd(root):
    for sequence in "000", "001", "002":
        save(root / sequence, "RGB/2_04.png", "RGB/1_04.png", "GT/gt04.png", (237, 28, 36), top=WHITE)


def vl_cmu_cd_binary(root):
    for split in "train", "test":
        for name in "001_1_00_0.png", "001_1_00_1.png":
            save(root / split, f"t0/{name}", f"t1/{name}", f"mask/{name}")


def pcd(root):
    for subset in "GSV", "TSUNAMI":
        for index in range(3):
            save(root / subset, f"t0/{index:08}.jpg", f"t1/{index:08}.jpg", f"mask/{index:08}.png", BLACK, WHITE)


def pcd_cropped(root):
    for fold in range(5):
        save(root / f"set{fold}/test", "t0/0.jpg", "t1/0.jpg", "mask/0.png")
        (root / f"set{fold}/test/tsunami_or_gsv.txt").write_text(f"0.png {fold % 2}\n")


def a_b_label(root):
    save(root, "A/one.JPG", "B/one.JPG", "label/one.png", (1, 1, 1))
    save(root, "A/two.png", "B/two.png", "label/two.jpg")


@pytest.mark.parametrize(
    ("build", "arguments", "scenes"),
    [
        (changesim, ["changesim"], ["normal", "dark", "dusty"]),
        (changesim, ["changesim", "--split", "train"], ["normal"]),
        (vl_cmu_cd, ["vl-cmu-cd"], [""]),
        (vl_cmu_cd, ["vl-cmu-cd", "--split", "train"], ["", ""]),
        (vl_cmu_cd_binary, ["vl-cmu-cd"], [""]),
        (vl_cmu_cd_binary, ["vl-cmu-cd", "--split", "train"], ["", ""]),
        (pcd, ["pcd"], ["GSV"] * 3 + ["TSUNAMI"] * 3),
        (pcd, ["pcd", "--fold", 0, "--split", "train"], ["GSV", "TSUNAMI"]),
        (pcd_cropped, ["pcd"], ["TSUNAMI", "GSV", "TSUNAMI", "GSV", "TSUNAMI"]),
        (pcd_cropped, ["pcd", "--fold", 1], ["GSV"]),
        (a_b_label, ["a-b-label"], ["", ""]),
    ],
)
def test_splits_and_mask_conventions(command, tmp_path, build, arguments, scenes):
    build(tmp_path / "source")
    assert command("import", arguments[0], tmp_path / "source", tmp_path / "pairs", *arguments[1:])[0] == 0
    pairs = read_pairs(tmp_path / "pairs")
    assert [pair.scene for pair in pairs] == scenes
    for pair in pairs:
        np.testing.assert_array_equal(pair.masks[1], CHANGED)
        assert pair.before.mean() < 60 < pair.after.mean()
        assert pair.boxes[:, 1].tolist() == [[16, 8, 32, 16]]


@pytest.mark.parametrize("separator", [" ", "\t", ", "])
def test_imperfect_match_list(command, tmp_path, separator):
    changesim(source := tmp_path / "source")
    query = "Query_Seq_Test/Warehouse_7/Seq_1_dust"
    paths = ["Query_Seq_Test/Warehouse_6/Seq_0/rgb/3.png", f"{query}/rgb/3.png", f"{query}/change_segmentation/3.png"]
    (listing := tmp_path / "list.txt").write_text("".join(separator.join([*paths, ok]) + "\r\n" for ok in "10"))
    command("import", "changesim", source, tmp_path / "pairs", "--matches", listing)
    (pair,) = read_pairs(tmp_path / "pairs")
    assert (pair.scene, pair.before.mean()) == ("dusty", 200)

    listing.write_text(separator.join(paths))
    assert "line 1" in command("import", "changesim", source, tmp_path / "other", "--matches", listing)[2]


@pytest.mark.parametrize(
    ("build", "missing"),
    [(vl_cmu_cd, "000/GT/gt04.png"), (pcd, "GSV/t0/00000001.jpg"), (a_b_label, "A/two.png"), (a_b_label, "B/two.png")],
)
def test_missing_file_is_named(command, tmp_path, build, missing):
    build(tmp_path / "source")
    (tmp_path / "source" / missing).unlink()
    code, _, error = command("import", build.__name__.replace("_", "-"), tmp_path / "source", tmp_path / "pairs")
    assert code == 2 and missing in error
