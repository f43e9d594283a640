import json

import numpy as np
import pytest
from PIL import Image

from change_correspondence.data.storage import read_pairs

CLEAN = """before,after,kind,xmin,ymin,xmax,ymax
before/café.jpg,after/café.jpg,added,10.5,20,50,60
before/café.jpg,after/café.jpg,,70,20,90,60
before/b.jpg,after/b.jpg,unchanged,,,,
before/c.jpg,after/c.jpg,,,,,
"""
BOXES = [[10.5, 20, 50, 60], [70, 20, 90, 60]]
# Each photo has its own grey, which shows which one was chosen.
GREYS = {"before/café": 20, "before/b": 60, "before/c": 100, "after/café": 140, "after/b": 180, "after/c": 220}


def photos_of(pair):
    names = {grey: name for name, grey in GREYS.items()}
    return names[pair.before[0, 0, 0]], names[pair.after[0, 0, 0]]


@pytest.fixture
def imported(command, tmp_path):
    for side in "before", "after":
        (tmp_path / side).mkdir()
        for name in "café", "b", "c":
            Image.new("L", (128, 96), GREYS[f"{side}/{name}"]).save(tmp_path / side / f"{name}.jpg")

    def run(kind, content, *options):
        (tmp_path / "labels").write_bytes(content if isinstance(content, bytes) else content.encode())
        code, _, error = command("import", kind, tmp_path / "labels", tmp_path / "pairs", *options)
        return None if code else read_pairs(tmp_path / "pairs"), error

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("20,", "20.000,"),
        CLEAN.replace(",", ";").replace("10.5", "10,5").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").replace("/", "\\").encode("utf-16"),
        ("My labels,,\n\n" + CLEAN.replace("xmin", " X-Min ").replace("added", "Added") + ",,,\n").encode("utf-8-sig"),
        CLEAN.replace("xmin,ymin,xmax,ymax", "x,y,width,height").replace("50,60", "39.5,40").replace("90,60", "20,40"),
    ],
    ids=["clean", "decimals", "european", "unicode-text", "titled", "sizes"],
)
def test_csv_as_spreadsheets_save_it(imported, content):
    (changed, unchanged), note = imported("csv", content)
    assert [change.kind for change in changed.changes] == ["added", None] and not unchanged.changes
    np.testing.assert_array_equal(changed.boxes[:, 1], BOXES)
    assert np.isnan(changed.boxes[:, 0]).all()
    assert "Left out 1 pair with no label (after" in note


def test_unlabelled_pairs_are_unchanged_only_if_asked(imported):
    assert [len(pair.changes) for pair in imported("csv", CLEAN, "--empty-is-unchanged")[0]] == [2, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("10.5,20,50", '10,20,"1,090"', "line 2: 1,090 could be 1090"),
        ("70,20,90", '70,20,"1,090"', "1090.0, 60.0] lies outside"),
        ("70,20,90,60", "0.1,0.2,0.5,0.6", "line 3: the box"),
        ("70,20,90,60", "700,20,900,60", "outside the 128x96 after photo"),
        ("70,20,90,60", "70,20,,60", 'line 3: "" is not a number'),
        ("added", "dented", "line 2: kind"),
        ("added", "unchanged", "line 2: this pair is marked unchanged"),
        ("after/b.jpg", "after/gone.jpg", "gone.jpg: no such file"),
        ("xmin", "west", "line 2: there is no column xmin"),
    ],
)
def test_bad_line_is_named_and_nothing_is_written(imported, tmp_path, old, new, complaint):
    assert complaint in imported("csv", CLEAN.replace(old, new))[1]
    assert not (tmp_path / "pairs").exists()


def coco(names, *annotations):
    return json.dumps(
        {
            "images": [{"id": index, "file_name": name} for index, name in enumerate(names)],
            "categories": [{"id": 1, "name": "Removed"}, {"id": 2, "name": "scratch"}],
            "annotations": [{"image_id": i, "category_id": kind, "bbox": box} for i, kind, box in annotations],
        }
    )


def test_coco_boxes_at_one_place_in_both_photos_are_one_change(imported):
    boxes = (0, 1, [10, 10, 30, 30]), (1, 2, [12, 10, 30, 30]), (1, 2, [80, 10, 20, 20])
    (pair,), note = imported("coco", coco(["before/b.jpg", "after/b.jpg", "after/c.jpg"], *boxes))
    assert [change.kind for change in pair.changes] == ["removed", None] and "Left out 1 pair" in note
    assert photos_of(pair) == ("before/b", "after/b")
    np.testing.assert_array_equal(pair.boxes, [[[10, 10, 40, 40], [12, 10, 42, 40]], [[np.nan] * 4, [80, 10, 100, 30]]])


@pytest.mark.parametrize("reference", [None, "before", "before/c.jpg"])
def test_coco_of_the_after_photos_alone(imported, tmp_path, reference):
    options = ("--before", tmp_path / reference) if reference else ()
    (pair,), _ = imported("coco", coco(["b.jpg"], (0, 2, [10, 10, 30, 30])), *options)
    assert photos_of(pair) == ("before/c" if reference == "before/c.jpg" else "before/b", "after/b")
    np.testing.assert_array_equal(pair.changes[0].box_after, [10, 10, 40, 40])


def test_coco_partner_is_the_one_in_the_same_subfolder(imported, tmp_path):
    for side, source in ("before", "before/café"), ("after", "after/c"):
        (tmp_path / side / "kitchen").mkdir()
        (tmp_path / f"{source}.jpg").rename(tmp_path / side / "kitchen/b.jpg")
    (pair,), _ = imported("coco", coco(["kitchen/b.jpg"], (0, 2, [10, 10, 30, 30])), "--before", tmp_path / "before")
    assert photos_of(pair) == ("before/café", "after/c")


def test_coco_of_a_resized_photo_is_refused(imported):
    labels = json.loads(coco(["after/b.jpg"], (0, 2, [10, 10, 30, 30])))
    labels["images"][0] |= {"width": 64, "height": 48}
    assert "labelled at 64x48, but the photo is 128x96" in imported("coco", json.dumps(labels))[1]


def test_only_box_columns_are_read_as_boxes(imported):
    photos = "before/b.jpg,after/b.jpg"
    assert "could be" in imported("csv", f"before,after,day,xmin,ymin,xmax,ymax\n{photos},1.5,1,1,1.090,9")[1]
    misspelt = (
        f"before,after,xmin,ymin,xmax,ymax,before_x,before_y,before_width,before_hieght\n{photos}" + ",1,1,9,9" * 2
    )
    assert "no column before_height" in imported("csv", misspelt)[1]


def test_another_code_page_is_refused(imported):
    labels = "before,after,kind,scene\nbefore/b.jpg,after/b.jpg,unchanged,кухня"
    assert "save it as UTF-8" in imported("csv", labels.encode("cp1251"))[1]


def test_heic_photos_become_ones_that_datasets_opens(imported, tmp_path):
    Image.open(tmp_path / "after/b.jpg").save(tmp_path / "after/b.heic")
    imported("csv", "before,after,kind\nbefore/b.jpg,after/b.heic,unchanged")
    assert sorted(path.suffix for path in (tmp_path / "pairs").iterdir()) == [".jpg", ".jsonl", ".png"]
