"""Post-processing, given candidates that a test chooses."""

import numpy as np
import pytest
import torch
from scenes import TABLE
from skimage import data

from change_correspondence import ChangeCorrespondenceProcessor, CywsConfig, PaperPairing
from change_correspondence.models.outputs import ChangeCorrespondenceOutput
from change_correspondence.result import reported_boxes

PROCESSOR = ChangeCorrespondenceProcessor(CywsConfig())
PHOTO = TABLE[:256, :256]
SHIFTED = PROCESSOR((PHOTO, PHOTO), alignment=[[1, 0, 50], [0, 1, 0], [0, 0, 1]])
UNALIGNED = PROCESSOR((PHOTO, data.astronaut()[:256, :256]))
RED, GREEN, BLUE = np.eye(3).tolist()


def conclude(before, after, inputs=SHIFTED, **options):
    """Each candidate is (left edge, score, embedding)."""
    rows = [
        [[x, 100, x + 20, 120, score, *look] for x, score, look in view] + [[0] * 8] * (4 - len(view))
        for view in (before, after)
    ]
    boxes, scores, embeddings = torch.tensor([rows], dtype=torch.float).split([4, 1, 3], -1)
    outputs = ChangeCorrespondenceOutput(boxes=boxes, scores=scores[..., 0], embeddings=embeddings)
    return PROCESSOR.post_process_change_correspondence(outputs, inputs, **options)[0]


def left_edges(*args, **options):
    return reported_boxes(conclude(*args, **options))[..., 0].tolist()


def test_no_candidates():
    assert conclude([], [])["verdict"] == conclude([], [], pairing=PaperPairing())["verdict"] == "unchanged"


def test_nothing_is_promised_about_photos_that_could_not_be_aligned():
    assert conclude([], [], UNALIGNED)["verdict"] == "not_comparable"


def test_place_tells_apart_objects_that_look_alike():
    before, after = [(10, 0.9, RED), (100, 0.8, RED)], [(152, 0.9, RED), (61, 0.7, RED)]
    assert sorted(left_edges(before, after)) == [[10, 61], [100, 152]]


def test_appearance_pairs_boxes_without_a_homography():
    before, after = [(10, 0.9, RED), (100, 0.8, GREEN)], [(30, 0.85, GREEN), (200, 0.7, RED)]
    assert left_edges(before, after, UNALIGNED) == [[10, 200], [100, 30]]


def test_a_poor_match_is_refused_and_each_box_is_projected():
    result = conclude([(10, 0.9, RED)], [(200, 0.8, GREEN)])
    assert reported_boxes(result)[..., 0].tolist() == [[10, 60], [150, 200]]
    assert [change["kind"] for change in result["changes"]] == [None, None]


def test_a_box_that_the_other_photo_cannot_show_is_no_change():
    assert left_edges([(230, 0.9, RED)], [(5, 0.9, RED)]) == []


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ({"overlap_filter": False}, [[10, 152], [100, 61], [180, 110]]),
        ({}, [[10, 152], [100, 61]]),
        ({"geometric": True, "hungarian": False}, [[10, 61], [100, 152]]),
        ({"geometric": True, "overlap_filter": False}, [[10, 61], [100, 152], [180, 110]]),
    ],
)
def test_each_stage_of_the_paper_can_be_switched(switches, expected):
    before = [(10, 0.9, RED), (100, 0.8, GREEN), (180, 0.7, BLUE), (60, 0.1, BLUE)]
    after = [(61, 0.9, GREEN), (152, 0.8, RED), (110, 0.7, BLUE)]
    assert sorted(left_edges(before, after, pairing=PaperPairing(**switches))) == expected


def test_the_paper_drops_a_box_without_a_partner():
    assert left_edges([(10, 0.9, RED)], [(60, 0.1, RED)], pairing=PaperPairing()) == []
    assert left_edges([(10, 0.9, RED)], [(60, 0.1, RED)]) == [[10, 60]]


def test_hungarian_matching_needs_embeddings(pipe, example):
    with pytest.raises(ValueError, match="embeddings"):
        pipe(example, pairing=PaperPairing())


def test_ignored_boxes_are_read_once_and_checked_before_any_pair(pipe, example):
    everything = (box for box in [[0, 0, 600, 400]])
    assert [result["changes"] for result in pipe([example, example], ignore=everything)] == [[], []]
    with pytest.raises(ValueError, match="covers no pixel"):
        pipe.attempts(iter(()), ignore=[[0.7, 0.1, 1, 0.9]])
