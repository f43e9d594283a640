"""The bundled weights, as users call them."""

import json
import subprocess
import sys

import cv2
import datasets
import numpy as np
import pytest
import torch
from make_example import camera_move, relit, with_disc
from PIL import Image
from scenes import BOX, TABLE, WITH_BADGE, WITH_COIN, assert_one_change, assert_same, swapped
from skimage import data
from transformers import AutoModel, AutoProcessor, pipeline

from change_correspondence import DEFAULT_CHECKPOINT, draw
from change_correspondence.geometry import project_points, size_of, warp
from change_correspondence.result import reported_boxes

PAIRS = [
    (TABLE, WITH_BADGE),
    (data.astronaut(), with_disc(data.astronaut(), "marble", (120, 60), 35)),
    (WITH_COIN, TABLE),
    (TABLE, relit(TABLE)),
    (TABLE, data.rocket()),
]


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [(TABLE, WITH_BADGE, "added"), (WITH_COIN, TABLE, "removed"), (WITH_COIN, WITH_BADGE, "replaced")],
    ids=["added", "removed", "replaced"],
)
def test_finds_each_kind(pipe, before, after, kind):
    assert_one_change(pipe((before, relit(after))), kind)


def test_example_has_one_change_of_each_kind(pipe, example):
    result = pipe(example)
    assert sorted(change["kind"] for change in result["changes"]) == ["added", "removed", "replaced"]
    scores = [change["score"] for change in result["changes"]]
    assert scores == sorted(scores, reverse=True) and scores[0] == result["top_score"]
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize("after", [TABLE, relit(TABLE), np.roll(TABLE, 2, 1)], ids=["identical", "relit", "shifted"])
def test_stays_silent_when_nothing_changed(pipe, after):
    result = pipe((TABLE, after))
    assert (result["verdict"], result["changes"], result["reason"]) == ("unchanged", [], None)
    assert result["alignment"]["overlap_before"] > 0.9


@pytest.mark.parametrize(("level", "share"), [(0, 1), (255, 1), (20, 0.7), (150, 0.5)])
def test_covered_lens_is_never_unchanged(pipe, level, share):
    covered, width = TABLE.copy(), int(share * TABLE.shape[1])
    covered[:, :width] = np.random.default_rng(0).normal(level, 2, (len(TABLE), width, 3)).clip(0, 255)
    result = pipe((TABLE, covered))
    assert result["verdict"] != "unchanged"
    if share == 1:
        assert result["verdict"] == "not_comparable" and "after photo is blank" in result["reason"]


@pytest.mark.parametrize("other", [data.rocket(), data.astronaut(), data.chelsea()], ids=["rocket", "person", "cat"])
def test_unrelated_photos_are_not_comparable(pipe, other):
    result = pipe((TABLE, other))
    assert (result["verdict"], result["changes"]) == ("not_comparable", [])
    assert result["reason"]


def test_swapping_the_photos_swaps_the_result(pipe, example):
    assert_same(pipe(example[::-1]), swapped(pipe(example)))


def test_photos_of_unequal_size_and_shape(pipe):
    upright = cv2.resize(WITH_BADGE[:, 280:], None, fx=1.5, fy=1.5)
    result = pipe((TABLE, upright))
    assert_one_change(result, "added", BOX, (BOX - (280, 0, 280, 0)) * 1.5)
    assert result["alignment"]["overlap_before"] == pytest.approx(320 / 600, abs=0.05)


@pytest.mark.parametrize(("degrees", "zoom"), [(45, 1), (180, 1), (-100, 0.8), (10, 2)])
def test_turned_and_zoomed_views(pipe, degrees, zoom):
    matrix = camera_move(TABLE, degrees, zoom)
    after = warp(with_disc(TABLE, "badge", (230, 230), 25), matrix, size_of(TABLE), cv2.BORDER_REPLICATE)
    center = project_points(np.array([230.0, 230]), matrix)
    assert_one_change(pipe((TABLE, after)), "added", [205, 205, 255, 255], [*center - 25 * zoom, *center + 25 * zoom])


def test_what_only_one_photo_shows_is_no_change(pipe):
    assert pipe((WITH_BADGE, TABLE[:, :430]))["verdict"] == "unchanged"


def test_batched_equals_single(pipe):
    for result, pair in zip(pipe(PAIRS, batch_size=4), PAIRS, strict=True):
        assert_same(result, pipe(pair))


def test_a_list_gives_a_list(pipe):
    assert pipe([]) == []
    assert pipe(PAIRS[:1]) == [pipe(PAIRS[0])]


def test_dataset_as_input(pipe):
    columns = {name: [Image.fromarray(pair[i]) for pair in PAIRS[:3]] for i, name in enumerate(("before", "after"))}
    assert list(pipe(datasets.Dataset.from_dict(columns))) == pipe(PAIRS[:3])


@pytest.mark.parametrize(("batch_size", "read"), [(1, 1), (2, 4)])
def test_generator_is_read_at_most_a_batch_ahead(pipe, batch_size, read):
    pairs = ({"before": before, "after": after} for before, after in PAIRS)
    assert_one_change(next(pipe(pairs, batch_size=batch_size)), "added")
    assert len(list(pairs)) == len(PAIRS) - read


def test_processor_and_model_without_the_pipeline(pipe, example):
    processor, model = AutoProcessor.from_pretrained(DEFAULT_CHECKPOINT), AutoModel.from_pretrained(DEFAULT_CHECKPOINT)
    inputs = processor(example)
    with torch.no_grad():
        outputs = model(**inputs)
    assert model.dtype == torch.float32
    assert processor.post_process_change_correspondence(outputs, inputs) == [pipe(example)]


def test_saved_model_and_pipeline_reload_in_a_new_process(pipe, example, tmp_path):
    pipe.save_pretrained(tmp_path / "pipeline")
    pipe.model.save_pretrained(tmp_path / "model")
    program = f"""
import json, sys, change_correspondence
from transformers import pipeline
print(json.dumps([pipeline("change-correspondence", model=name)({example}) for name in ("pipeline", "model")]))
assert not {{"gradio", "datasets"}} & sys.modules.keys()
"""
    printed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    for result in json.loads(printed):
        assert_same(result, pipe(example))


def test_threshold_hides_changes_but_not_the_top_score(pipe):
    strict = pipeline("change-correspondence", threshold=1)
    assert strict(PAIRS[0])["changes"] == []
    assert strict(PAIRS[0])["top_score"] == pipe(PAIRS[0])["top_score"]
    assert_one_change(strict(PAIRS[0], threshold=0.5), "added")


def test_ignore_takes_boxes_or_a_mask(pipe):
    mask = np.zeros(TABLE.shape[:2], bool)
    mask[:, 440:] = True
    assert pipe(PAIRS[0], ignore=[[440, 0, 600, 400]])["verdict"] == "unchanged"
    assert pipe(PAIRS[0], ignore=mask)["verdict"] == "unchanged"
    assert_one_change(pipe(PAIRS[0], ignore=~mask), "added")


def test_min_size_raises_the_resolution_or_drops_small_changes(pipe):
    large = cv2.resize(TABLE, (1500, 1000))
    pair = large, with_disc(large, "badge", (1300, 500), 11)
    assert pipe(pair)["min_size"] > 22
    result = pipe(pair, min_size=16)
    assert result["min_size"] == 16
    assert_one_change(result, "added", *[[1289, 489, 1311, 511]] * 2)
    assert pipe(PAIRS[0], min_size=120)["verdict"] == "unchanged"


def test_alignment_can_be_given(pipe):
    matrix = [[1, 0, -100], [0, 1, 0], [0, 0, 1]]
    result = pipe((TABLE, WITH_BADGE[:, 100:]), alignment=matrix)
    assert result["alignment"]["matrix"] == matrix
    assert_one_change(result, "added", BOX, BOX - (100, 0, 100, 0))
    assert pipe(PAIRS[0], alignment="fixed")["alignment"]["matrix"] == np.eye(3).tolist()


def test_min_overlap(pipe):
    pair = TABLE[:, :400], TABLE[:, 200:]
    assert pipe(pair)["verdict"] == "unchanged"
    assert pipe(pair, min_overlap=0.8)["verdict"] == "not_comparable"


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 50},
        {"min_size": -1},
        {"min_size": 1},
        {"alignment": "none"},
        {"alignment": np.zeros((3, 3))},
        {"ignore": [[5, 5, 1, 1]]},
        {"batch_size": 0},
        {"treshold": 0.5},
    ],
)
def test_bad_option_is_named(pipe, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        pipe(PAIRS[0], **options)


@pytest.mark.parametrize("inputs", [TABLE, "photo.jpg", (TABLE,), (TABLE,) * 3, {"before": TABLE}], ids=range(5))
def test_what_is_no_pair_is_refused(pipe, inputs):
    with pytest.raises(ValueError, match="a pair"):
        pipe(inputs)


def test_draw_gives_a_change_one_colour_in_both_photos(pipe):
    result = pipe(PAIRS[0])
    picture = np.asarray(draw(*PAIRS[0], result))
    columns = np.nonzero((picture == (255, 59, 48)).all(-1))[1]
    left, right = columns[columns < picture.shape[1] / 2], columns[columns > picture.shape[1] / 2]
    assert left.min() == pytest.approx(reported_boxes(result)[0, 0, 0], abs=10)
    assert right.min() - left.min() == pytest.approx(TABLE.shape[1], abs=12)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_equals_cpu(example):
    assert_same(*(pipeline("change-correspondence", device=device)(example) for device in ("cuda", "cpu")))


def test_a_shared_reference_goes_through_the_backbone_once(pipe):
    pairs, views = [(TABLE, after) for after in (WITH_BADGE, relit(TABLE), WITH_COIN)], []
    with pipe.model.backbone.register_forward_pre_hook(lambda _, inputs: views.append(len(inputs[0]))):
        results = pipe(pairs, batch_size=3)
    assert views == [4]
    for result, pair in zip(results, pairs, strict=True):
        assert_same(result, pipe(pair))


@pytest.mark.parametrize("as_file", [False, True])
def test_a_camera_may_reuse_its_buffer_or_file(pipe, tmp_path, as_file):
    def camera(buffer):
        for photo in TABLE, WITH_BADGE, TABLE:
            buffer[:] = photo
            Image.fromarray(photo).save(tmp_path / "latest.bmp")
            yield TABLE, tmp_path / "latest.bmp" if as_file else buffer

    assert [x["verdict"] for x in pipe(camera(TABLE.copy()), batch_size=2)] == ["unchanged", "changed", "unchanged"]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_the_same_changes(pipe, example, dtype):
    half, full = pipeline("change-correspondence", dtype=dtype)(example), pipe(example)
    assert [change["kind"] for change in half["changes"]] == [change["kind"] for change in full["changes"]]
    np.testing.assert_allclose(reported_boxes(half), reported_boxes(full), atol=3)
