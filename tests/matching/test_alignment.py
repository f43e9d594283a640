import cv2
import numpy as np
import pytest
import torch
from make_example import camera_move, relit, with_disc
from scenes import BOX, TABLE, WITH_BADGE, assert_one_change
from skimage import data
from transformers import SuperGlueConfig, SuperGlueForKeypointMatching, SuperGlueImageProcessorPil, pipeline

from change_correspondence.geometry import project_points, size_of, warp
from change_correspondence.matching.alignment import align
from change_correspondence.matching.fitting import fit_homography

POINTS = np.array([[220.0, 150], [380, 150], [300, 260]])


@pytest.mark.parametrize("zoom", [0.5, 1, 2])
@pytest.mark.parametrize("degrees", [0, 37, 90, 180, -125])
def test_any_rotation_and_double_zoom(degrees, zoom):
    matrix = camera_move(TABLE, degrees, zoom)
    found = align(TABLE, relit(warp(TABLE, matrix, size_of(TABLE)))).homography
    np.testing.assert_allclose(project_points(POINTS, found), project_points(POINTS, matrix), atol=3)


def test_swapping_gives_the_inverse():
    moved = warp(TABLE, camera_move(TABLE, 20, 1.2), size_of(TABLE))
    forward, backward = align(TABLE, moved), align(moved, TABLE)
    np.testing.assert_allclose(project_points(POINTS, backward.homography @ forward.homography), POINTS, atol=1e-6)
    assert forward.anchor != backward.anchor


def test_fixed_camera_on_a_bare_wall_does_not_follow_the_moved_object(pipe):
    rng, wall = np.random.default_rng(0), np.full((400, 600, 3), 190.0)
    wall[300:] = (120, 100, 80)
    before, after = ((wall + rng.normal(0, 2, wall.shape)).astype(np.uint8) for _ in range(2))
    result = pipe((with_disc(before, "badge", (150, 150), 45), with_disc(after, "badge", (420, 170), 45)))
    assert sorted(change["kind"] for change in result["changes"]) == ["added", "removed"]


def test_unrelated_photos_have_no_homography():
    assert align(TABLE, data.astronaut()).homography is None


@pytest.mark.parametrize(
    "move", [lambda p: (200, 0) + p * (-1, 1), lambda p: p * (1, 0.01), lambda p: p / 20], ids=["mirror", "line", "dot"]
)
def test_degenerate_fits_are_rejected(move):
    points, sizes = np.random.default_rng(0).uniform(0, 200, (80, 2)), ((200, 200), (200, 200))
    assert fit_homography((points, points + 3), sizes, 2).inliers > 70
    assert fit_homography((points, move(points)), sizes, 2) is None


@pytest.fixture(scope="module")
def small_superglue(tmp_path_factory):
    """Random filters, wired so that equal descriptors match. That is enough for a view shifted by whole cells."""
    torch.manual_seed(0)
    detector = {"model_type": "superpoint", "encoder_hidden_sizes": [8, 8, 16, 32], "decoder_hidden_size": 64}
    config = SuperGlueConfig(keypoint_detector_config=detector | {"max_keypoints": 300}, gnn_layers_types=[])
    model, folder = SuperGlueForKeypointMatching(config), tmp_path_factory.mktemp("superglue")
    with torch.no_grad():
        for weight in model.keypoint_detector.parameters():
            torch.nn.init.kaiming_normal_(weight) if weight.ndim > 1 else weight.zero_()
        model.keypoint_encoder.encoder[-1].weight.zero_()
        model.final_projection.final_proj.weight.copy_(200 * torch.eye(256))
    model.save_pretrained(folder)
    SuperGlueImageProcessorPil(size={"height": 200, "width": 280}).save_pretrained(folder)
    return folder


def test_transformers_model_as_the_aligner(small_superglue):
    learned = pipeline("change-correspondence", aligner=str(small_superglue))
    result = learned((TABLE[:, :560], WITH_BADGE[:, 32:592]))
    found = np.array(result["alignment"]["matrix"])
    np.testing.assert_allclose(project_points(POINTS, found), POINTS - (32, 0), atol=1)
    assert_one_change(result, "added", BOX, BOX - (32, 0, 32, 0))
    # Our own keypoints would align this pair; these filters cannot.
    assert learned((TABLE, cv2.rotate(TABLE, cv2.ROTATE_180)))["alignment"]["matrix"] is None
