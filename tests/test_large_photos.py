"""Reduced decoding, and tiling for a small `min_size`."""

import cv2
import numpy as np
import pytest
from make_example import with_disc
from PIL import Image
from scenes import TABLE, assert_one_change

from change_correspondence import ImageError, draw
from change_correspondence.geometry import box_iou, project_points
from change_correspondence.result import reported_boxes

LARGE = cv2.resize(TABLE, (4000, 3000), interpolation=cv2.INTER_CUBIC)


def disc_box(x, y, radius):
    return np.array([x - radius, y - radius, x + radius, y + radius], float)


def test_40_px_object_in_12_megapixels(pipe):
    result = pipe((LARGE, with_disc(LARGE, "badge", (3400, 900), 20)), min_size=32, return_masks=True)
    assert_one_change(result, "added", *[disc_box(3400, 900, 20)] * 2)
    assert result["min_size"] == 32
    assert box_iou(np.array(result["masks"]["after"].getbbox()), disc_box(3400, 900, 20)) > 0.4


def test_objects_across_every_seam_and_a_large_one_are_each_found_once(pipe):
    before = after = cv2.resize(TABLE, (1500, 1000), interpolation=cv2.INTER_CUBIC)
    discs = [
        (1250, 450, 170),
        *((x, 30 + x % 3 * 25, 14) for x in range(250, 1300, 70)),
        *((40, y, 14) for y in range(200, 800, 80)),
    ]
    for x, y, radius in discs:
        after = with_disc(after, "badge", (x, y), radius)
    boxes = reported_boxes(pipe((before, after), min_size=12))[:, 1]
    hits = box_iou(boxes[:, None], np.array([disc_box(*disc) for disc in discs])) > 0.5
    assert (hits.sum(0) == 1).all() and hits.any(1).all()


def test_large_jpeg_is_reported_in_its_own_upright_pixels(pipe, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    paths = tmp_path / "a.jpg", tmp_path / "b.jpg"
    Image.fromarray(LARGE).save(paths[0])
    Image.fromarray(np.rot90(with_disc(LARGE, "badge", (3400, 900), 240)[:, 401:])).save(paths[1], exif=exif)
    result = pipe(paths, return_masks=True)
    assert_one_change(result, "added", disc_box(3400, 900, 240), disc_box(2999, 900, 240))
    center = project_points(np.array([2000.0, 1500]), np.array(result["alignment"]["matrix"]))
    np.testing.assert_allclose(center, (1599, 1500), atol=8)
    assert result["masks"]["after"].size == (3599, 3000)
    assert draw(*paths, result).height < 1300


def test_past_the_pixel_limit_nothing_is_decoded(pipe, tmp_path):
    Image.new("1", (12000, 11000)).save(path := tmp_path / "huge.png")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ImageError, match=r"huge\.png.*120 megapixels"):
        pipe((path, path))
