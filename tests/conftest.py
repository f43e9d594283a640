import json
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from make_example import with_disc
from PIL import Image
from playwright.sync_api import sync_playwright
from skimage import data
from transformers import pipeline

import change_correspondence
from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.data.storage import write_pairs
from change_correspondence_cli import main

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Tests leave nothing in the user's caches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path_factory.mktemp("datasets"))
        patch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("gradio")))
        yield


@pytest.fixture(autouse=True)
def short_general_check(monkeypatch):
    """`train` makes this check twice in every run."""
    monkeypatch.setattr("change_correspondence.training.rehearsal.CHECKED_PAIRS", 2)


@pytest.fixture(scope="session")
def pipe():
    return pipeline("change-correspondence")


@pytest.fixture(scope="session")
def example():
    folder = Path(change_correspondence.__file__).parent / "examples"
    return str(folder / "before.jpg"), str(folder / "after.jpg")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "real-pairs").is_dir():
        pytest.skip("needs the real photo pairs in ../shared, which are not ours to distribute")
    return SHARED


@pytest.fixture
def command(capsys):
    """Runs the command, and gives its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    """Photos with COCO-format masks."""
    folder, images, annotations = tmp_path_factory.mktemp("photos"), [], []
    (folder / "images").mkdir()
    for index, load in enumerate((data.coffee, data.chelsea, data.astronaut, data.rocket)):
        Image.fromarray(load()).resize((320, 240)).save(folder / "images" / f"{index}.jpg")
        images.append({"id": index, "file_name": f"{index}.jpg", "width": 320, "height": 240})
        outline = [100, 60, 170, 70, 180, 150, 110, 140]
        mask = {"segmentation": [outline], "bbox": [100, 60, 80, 90], "area": 5500}
        annotations.append({"image_id": index, "category_id": 1} | mask)
    (folder / "instances.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return folder


@pytest.fixture
def page():
    """A tab of headless Chromium. It fails the test if the page asks for anything but local content."""
    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH, or named in CHROMIUM")
    outside = []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"]).new_page()
        is_outside = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
        tab.route(is_outside, lambda route: (outside.append(route.request.url), route.abort()))
        yield tab
    assert not outside


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Eight pairs in four scenes: known and unknown kinds, boxes in one photo or both, and no change."""
    pairs = []
    for index in range(8):
        before = cv2.resize((data.coffee, data.chelsea, data.astronaut, data.rocket)[index // 2](), (192, 144))
        box = np.array([20.0 + 14 * index, 40, 60 + 14 * index, 80])
        change = LabelledChange("added" if index % 2 else None, None if index % 3 else box, box)
        after = with_disc(before, "badge", (40 + 14 * index, 60), 20) if index != 4 else before
        pairs.append(LabelledPair(before, after, [change] * (index != 4), id=f"p{index}", scene=f"s{index // 2}"))
    write_pairs(pairs, folder := tmp_path_factory.mktemp("labelled") / "pairs")
    return folder
