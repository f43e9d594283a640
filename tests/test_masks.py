import cv2
import numpy as np
import pytest
from scenes import RADIUS, SPOT, TABLE, WITH_BADGE, WITH_COIN, tiny_cyws
from skimage import data

from change_correspondence import ChangeCorrespondencePipeline
from change_correspondence.geometry import cell_centers

DISC = np.linalg.norm(cell_centers((600, 400)) - SPOT, axis=-1) < RADIUS


@pytest.mark.parametrize("before", [TABLE, WITH_COIN], ids=["added", "replaced"])
def test_each_photo_gets_a_mask_at_its_own_resolution(pipe, before):
    def other_view(image):
        return cv2.resize(np.rot90(image), None, fx=2, fy=2)

    masks = pipe((before, other_view(WITH_BADGE)), return_masks=True)["masks"]
    for mask, truth in (masks["before"], DISC), (masks["after"], other_view(DISC.view(np.uint8)) > 0):
        assert (mask.mode, mask.size) == ("L", truth.shape[::-1])
        found = np.asarray(mask) == 255
        assert (found & truth).sum() / (found | truth).sum() > 0.82  # the disc's box would give 0.79


@pytest.mark.parametrize(
    ("after", "options"), [(TABLE, {}), (data.rocket(), {}), (WITH_BADGE, {"ignore": [[440, 0, 600, 400]]})]
)
def test_masks_hold_only_what_is_reported(pipe, after, options):
    masks = pipe((TABLE, after), return_masks=True, **options)["masks"]
    assert masks["before"].getbbox() is masks["after"].getbbox() is None


def test_model_without_masks_says_so():
    with pytest.raises(ValueError, match="only boxes"):
        ChangeCorrespondencePipeline(tiny_cyws())((TABLE, TABLE), return_masks=True)
