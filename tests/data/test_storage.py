import json

import numpy as np
import pytest
from scenes import BOX, TABLE, WITH_BADGE

from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.data.storage import read_pairs, write_pairs

PAIR = LabelledPair(TABLE, WITH_BADGE, [LabelledChange("added", None, BOX)], np.eye(3), id="a", scene="café")
PAIR.masks, PAIR.flow = (None, (TABLE != WITH_BADGE).any(-1)), np.where(TABLE[..., :2] > 99, 1.25, np.nan)


def test_round_trip(tmp_path):
    write_pairs([PAIR], tmp_path / "pairs")
    (pair,) = read_pairs(tmp_path / "pairs")
    for name in "before", "after", "boxes", "flow", "homography", "id", "scene":
        np.testing.assert_array_equal(getattr(pair, name), getattr(PAIR, name))
    assert pair.masks[0] is None and (pair.masks[1] == PAIR.masks[1]).all()


def test_a_folder_with_files_is_never_replaced(tmp_path):
    (tmp_path / "mine.txt").touch()
    with pytest.raises(OSError):
        write_pairs([PAIR], tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"changes": None}, "must be a list"),
        ({"changes": [{"box_after": [9, 9, 1, 1]}]}, "not a box"),
        ({"changes": [{"kind": "new", "box_after": [1, 1, 9, 9]}]}, "kind"),
        ({"after_file_name": "gone.png"}, "gone.png"),
    ],
)
def test_bad_row_is_named(tmp_path, fields, complaint):
    write_pairs([PAIR], tmp_path / "pairs")
    row = (path := tmp_path / "pairs/metadata.jsonl").read_text()
    path.write_text(row + json.dumps(json.loads(row) | fields))
    with pytest.raises(ValueError, match=f"line 2.*{complaint}"):
        read_pairs(tmp_path / "pairs")
