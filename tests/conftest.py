import json
from pathlib import Path

import pytest
from PIL import Image
from skimage import data
from transformers import pipeline

import change_correspondence
from change_correspondence_cli import main

SHARED = Path(__file__).parents[2] / "shared"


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
