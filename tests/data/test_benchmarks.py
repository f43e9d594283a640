"""`import`, on small folders built to the published layouts."""

import os
import pickle

import h5py
import kornia.augmentation as K
import numpy as np
import pytest
import torch
from PIL import Image, PngImagePlugin
from scenes import TABLE

from change_correspondence.data.storage import read_pairs
from change_correspondence.geometry import mask_box

PHOTO = TABLE[100:190, 200:324] // 2
BOXES = [[40, 30, 60, 50], [70, 50, 85, 65]]


def painted(*boxes, photo=PHOTO):
    photo = photo.copy()
    for left, top, right, bottom in boxes:
        photo[top:bottom, left:right] = 255
    return photo


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def mask(*boxes):
    return painted(*boxes, photo=np.zeros(PHOTO.shape[:2], np.uint8))


def padded(photo):
    return np.pad(photo, ((0, 6), (0, 4), (0, 0)), "symmetric")


def coco_inpainted(root):
    """Returns the views that kornia itself makes of the last test pair."""
    torch.manual_seed(0)
    polygons = [{"segmentation": [[x0, y0, x1, y0, x1, y1, x0, y1]]} for x0, y0, x1, y1 in BOXES]
    comment = PngImagePlugin.PngInfo()
    comment.add_text("comment", "x" * 2**21, zip=True)
    for part in "train", "test/large", "test/medium", "test/small":
        folder, views = root / part, []
        save(folder / "images_and_masks/7.png", painted(*BOXES), pnginfo=comment)
        save(folder / "inpainted/7_mask2.png", padded(painted(BOXES[1])))
        (folder / "metadata").mkdir()
        np.save(folder / "metadata/7.npy", np.array(polygons, object))
        splits = {"train": np.array([7] * 12), "val": np.array([7])} if part == "train" else {"test": np.array([7])}
        (folder / "data_split.pkl").write_bytes(pickle.dumps(splits))
        for name, photo in {"original": painted(*BOXES), "inpainted": painted(BOXES[1])}.items():
            affine = K.RandomAffine(30, (0.1, 0.1), (0.8, 1.3, 0.8, 1.3), padding_mode="border", p=1)
            jitter = K.ColorJiggle(0.1, 0.1, 0.1, 0.1, p=1)
            views.append(jitter(affine(torch.from_numpy(photo).permute(2, 0, 1) / 255))[0].permute(1, 2, 0) * 255)
            (folder / "test_augmentations" / name).mkdir(parents=True)
            torch.save({"aff": affine._params, "jit": jitter._params}, folder / f"test_augmentations/{name}/7.params")
    save(root / "train/inpainted/7_mask.png", padded(PHOTO))
    return views


def virat_std(root):
    save(root / "12.png", PHOTO)
    save(root / "12_2.png", painted(*BOXES))
    np.save(root / "annotations.npy", {"12": [tuple(box) for box in BOXES]})


def kubric_change(root):
    for index, boxes in enumerate([BOXES, BOXES[:1]]):
        for view, shown in enumerate([BOXES, boxes]):
            save(root / f"{index}_{view}.png", PHOTO)
            save(root / f"mask_{index}_0000{view}.png", mask(*shown))


def synthtext_change(root):
    save(root / "bg_img/hill_3.jpg", PHOTO[::2, ::2])
    corners = np.array([[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for x0, y0, x1, y1 in BOXES]).T
    with h5py.File(root / "synthtext-change.h5", "w") as file:
        file.create_dataset("data/hill_3.jpg_0", data=painted(*BOXES)).attrs["wordBB"] = corners
        file.create_dataset("data/hill_3.jpg_1", data=painted(BOXES[0])).attrs["wordBB"] = corners[..., 0]


def openimages_inpainted(root):
    for name, inpainted in {"a1": padded(PHOTO), "b2": PHOTO[::-1]}.items():
        save(root / f"images_and_masks/{name}.png", painted(BOXES[0]))
        save(root / f"images_and_masks/{name}_mask1.png", mask(BOXES[0]))
        save(root / f"inpainted/{name}_mask1.png", inpainted)


@pytest.fixture
def imported(command, tmp_path):
    def run(build, *options):
        build(tmp_path / "source")
        name = build.__name__.replace("_", "-")
        code, _, error = command("import", name, tmp_path / "source", tmp_path / "pairs", *options)
        assert code == 0, error
        return list(read_pairs(tmp_path / "pairs"))

    return run


def test_coco_test_pairs_replay_kornia(imported, tmp_path):
    pairs, views = imported(coco_inpainted), coco_inpainted(tmp_path / "again")
    assert [pair.scene for pair in pairs] == ["small", "medium", "large"]
    for ours, theirs in zip((pairs[0].before, pairs[0].after), views, strict=True):
        assert np.abs(ours - theirs.numpy()).mean() < 1
    (change,) = pairs[0].changes
    left, top, right, bottom = change.box_before.round().astype(int)
    assert change.kind == "removed"
    inside = mask_box(pairs[0].before[top:bottom, left:right].min(-1) > 170)
    np.testing.assert_allclose(inside, [0, 0, right - left, bottom - top], atol=2)
    x, y = change.box_after.reshape(2, 2).mean(0).astype(int)
    assert pairs[0].after[y, x].min() < 170


def test_coco_training_pairs_differ_where_labelled(imported):
    pairs = [pair for pair in imported(coco_inpainted, "--split", "train") if (pair.before != pair.after).any()]
    assert len(pairs) > 2
    for pair in pairs:
        differs = (pair.before != pair.after).any(-1)
        np.testing.assert_array_equal(differs, mask(*pair.boxes[:, 0].astype(int)) > 0)
        for change in pair.changes:
            x, y = change.box_before[:2].astype(int)
            assert (pair.before if change.kind == "removed" else pair.after)[y, x].min() == 255


@pytest.mark.parametrize("build", [virat_std, kubric_change, synthtext_change])
def test_boxes_of_the_test_sets(imported, build):
    pairs = imported(build)
    assert len(pairs) == (2 if build is synthtext_change else 1)
    assert pairs[0].boxes.tolist() == [[box, box] for box in BOXES]
    assert pairs[0].before.shape == pairs[0].after.shape == PHOTO.shape


def test_kubric_as_published_ends_a_pixel_short(imported):
    assert imported(kubric_change, "--as-published")[0].boxes[0, 0].tolist() == [40, 30, 59, 49]


def test_openimages_knows_the_second_box_only_in_the_same_view(imported):
    same, turned = imported(openimages_inpainted)
    assert same.boxes.tolist() == [[BOXES[0], BOXES[0]]]
    np.testing.assert_array_equal(same.after, PHOTO)
    assert turned.changes[0].box_after is None


@pytest.mark.parametrize("build", [coco_inpainted, virat_std])
def test_no_change_pairs(imported, build):
    pair = imported(build, "--unchanged")[0]
    assert not pair.changes and (pair.before != pair.after).any()


@pytest.mark.parametrize(
    ("build", "missing"),
    [
        (coco_inpainted, "test/medium/data_split.pkl"),
        (coco_inpainted, "test/large/test_augmentations/inpainted/7.params"),
        (coco_inpainted, "test/small/metadata/7.npy"),
        (virat_std, "annotations.npy"),
        (virat_std, "12_2.png"),
        (kubric_change, "mask_0_00001.png"),
        (synthtext_change, "synthtext-change.h5"),
        (openimages_inpainted, "images_and_masks/b2_mask1.png"),
    ],
)
def test_missing_file_is_named_and_nothing_is_left(command, tmp_path, build, missing):
    build(source := tmp_path / "source")
    (source / missing).unlink()
    code, _, error = command("import", build.__name__.replace("_", "-"), source, tmp_path / "pairs")
    assert code == 2 and missing in error
    assert os.listdir(tmp_path) == ["source"]


def test_pickle_that_is_not_plain_data_is_refused(command, tmp_path):
    np.save(tmp_path / "annotations.npy", {"12": os.getcwd})
    code, _, error = command("import", "virat-std", tmp_path, tmp_path / "pairs")
    assert code == 2 and "annotations.npy" in error and "getcwd, which is not plain data" in error
