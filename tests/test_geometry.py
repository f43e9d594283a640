import numpy as np
import pytest

from change_correspondence import geometry
from change_correspondence.data.synthesis.warps import random_homography

SIZE = (200, 150)
pytestmark = pytest.mark.parametrize("seed", range(10))


def test_projection_is_undone_by_the_inverse(seed):
    rng = np.random.default_rng(seed)
    matrix, points = random_homography(rng, SIZE, 180, 2, 0.2, 0.1), rng.uniform(0, SIZE, (3, 5, 2))
    there = geometry.project_points(points, matrix)
    np.testing.assert_allclose(geometry.project_points(there, np.linalg.inv(matrix)), points, atol=1e-6)


def test_warping_moves_pixels_where_projection_moves_points(seed):
    matrix = random_homography(np.random.default_rng(seed), SIZE, 180, 1.5, 0.1, 0)
    image = np.zeros(SIZE[::-1], np.float32)
    image[60:80, 90:120] = 1
    warped = geometry.warp(image, matrix, SIZE)
    center = (geometry.cell_centers(SIZE) * warped[..., None]).sum((0, 1), float) / warped.sum()
    np.testing.assert_allclose(center, geometry.project_points(np.array([105.0, 70]), matrix), atol=0.1)
    assert warped.sum() == pytest.approx(600 * geometry.local_scale(matrix, center) ** 2, rel=0.02)
    box = geometry.project_boxes(geometry.mask_box(image), matrix)
    np.testing.assert_allclose(geometry.mask_box(warped > 0.5), box, atol=2)


def test_iou_counts_pixels(seed):
    boxes = np.sort([np.random.default_rng([seed, i]).choice(30, (2, 2), replace=False) for i in (0, 1)], 1)
    masks = np.zeros((2, 30, 30), bool)
    for mask, ((left, top), (right, bottom)) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = True
    assert geometry.box_iou(*boxes.reshape(2, 4)) == pytest.approx(masks.all(0).sum() / masks.any(0).sum())
