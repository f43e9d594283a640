import cv2
import numpy as np
import pytest

from change_correspondence.data.photos import PhotoCollection
from change_correspondence.data.synthesis.pairs import CAMERAS, comparable_pair, random_stage, training_pair
from change_correspondence.geometry import box_area, cell_centers, inside, project_points

SIZE = (192, 160)


@pytest.fixture(scope="module")
def photos(photo_folder):
    return PhotoCollection(photo_folder)


def test_a_pair_depends_only_on_its_seed(photos):
    first, again, other = (training_pair(np.random.default_rng(seed), photos, SIZE) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.after, again.after)
    assert (first.after != other.after).any()


@pytest.mark.parametrize("camera", CAMERAS)
def test_boxes_hold_the_changed_pixels(photos, camera):
    kinds = set()
    for seed in range(12):
        pair = comparable_pair(np.random.default_rng(seed), photos, SIZE, 4, camera)
        assert (pair.boxes >= 0).all() and (pair.boxes <= SIZE * 2).all() and (box_area(pair.boxes) > 0).all()
        for side, (mask, absent) in enumerate(zip(pair.object_masks, ("added", "removed"), strict=True)):
            outside = mask.copy()
            for change in (change for change in pair.changes if change.kind != absent):
                left, top, right, bottom = change.boxes[side].astype(int)
                assert mask[top:bottom, left:right].any()
                outside[top:bottom, left:right] = False
            for left, top, right, bottom in pair.ignore[side].astype(int):
                outside[top:bottom, left:right] = False
            assert not outside.any()
        kinds |= {change.kind for change in pair.changes}
    assert {"added", "removed"} <= kinds


@pytest.mark.parametrize("seed", range(6))
def test_unchanged_pair_has_no_labels_and_its_flow_follows_its_homography(photos, seed):
    pair = comparable_pair(np.random.default_rng(seed), photos, SIZE, 0, "moved")
    assert not pair.changes and not np.any(pair.masks)
    centers = cell_centers(SIZE)
    assert np.nanmedian(np.abs(project_points(centers + pair.flow, pair.homography) - centers)) < 4


@pytest.mark.parametrize("camera", ["moved", "thin-plate", "parallax", "room"])
def test_flow_explains_the_views_outside_the_masks(photos, camera):
    same, changed = [], []
    for seed in range(8):
        stage = random_stage(np.random.default_rng(seed), photos, SIZE, 3, camera)
        mask, seen = stage.change_masks(stage.labels()[1])[1], inside(stage.origins, SIZE)
        warped = cv2.remap(stage.views[0], stage.origins.astype(np.float32) - 0.5, None, cv2.INTER_LINEAR)
        difference = cv2.absdiff(warped, stage.views[1]).max(-1)
        same.append(difference[seen & ~mask])
        changed.append(difference[seen & mask])
    assert np.median(np.concatenate(same)) < 5
    assert np.median(np.concatenate(changed)) > 30
