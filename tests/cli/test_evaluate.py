import json
import os
import subprocess
import sys

import numpy as np
import pytest
from scenes import BOX, RADIUS, SPOT, TABLE, WITH_BADGE, WITH_COIN, tiny_cyws

from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.data.storage import write_pairs
from change_correspondence.geometry import cell_centers


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """One change to find, one that is not there, a false alarm and an excused one."""
    folder = tmp_path_factory.mktemp("data") / "pairs"
    pairs = [
        LabelledPair(TABLE, WITH_BADGE, [LabelledChange("added", BOX, BOX)], scene="right"),
        LabelledPair(TABLE, TABLE, [LabelledChange("added", None, BOX)], scene="missed"),
        LabelledPair(WITH_COIN, TABLE),
        LabelledPair(WITH_COIN, TABLE, ignore=(BOX[None], np.zeros((0, 4)))),
    ]
    write_pairs(pairs, folder)
    return folder


def test_figures_and_files(command, labelled, tmp_path):
    code, printed, _ = command("evaluate", labelled, "--json", "--output", tmp_path / "report")
    figures = json.loads(printed)
    assert code == 0 and figures == json.loads((tmp_path / "report/metrics.json").read_text())
    assert [figures[name] for name in ("pair_f1", "precision", "recall", "kind_accuracy")] == [0.5, 0.5, 0.5, 1]
    assert figures["boxes_per_unchanged_image"] == 0.75
    assert {name: scene["pair_f1"] for name, scene in figures["scenes"].items()} == {"right": 1, "missed": 0}
    assert sorted(os.listdir(tmp_path / "report")) == ["metrics.json", "precision_recall.png", "worst_errors.png"]
    assert command("evaluate", labelled, "--output", tmp_path / "report")[0] == 2


def test_threshold_option(command, labelled):
    figures = json.loads(command("evaluate", labelled, "--json", "--threshold", 1)[1])
    assert (figures["threshold"], figures["recall"]) == (1, 0)
    assert figures["pair_ap"] > 0


def test_stage_table_of_a_model_with_embeddings(command, labelled, tmp_path):
    tiny_cyws().save_pretrained(tmp_path)
    printed = command("evaluate", labelled, "--model", tmp_path, "--paper-conventions")[1]
    assert "paper conventions" in printed and "threshold + alignment + Hungarian" in printed
    # The weights are random, so only the pixels find the badge. Pairing one true box cannot go wrong.
    rows = dict(line.rsplit(maxsplit=1) for line in printed.splitlines() if line.strip())
    assert (rows["Recall"], rows["default pairing"], rows["Hungarian"]) == ("0.500", "1.000", "1.000")


def test_agrees_with_the_independent_scorer_and_keeps_its_quality(command, shared):
    floors = {"indoor": 0.75}
    suites = [shared / "real-pairs" / name for name in floors]
    scored = subprocess.run([sys.executable, shared / "tools/score.py", *suites], stdout=subprocess.PIPE, check=True)
    for suite, line in zip(suites, scored.stdout.splitlines(), strict=True):
        ours = json.loads(command("evaluate", suite, "--json")[1])["pair_f1"]
        assert ours == pytest.approx(json.loads(line)["pair_f1"], abs=0.005)
        assert ours >= floors[suite.name]


def test_pixel_and_flow_figures_by_scene(command, tmp_path):
    disc = np.linalg.norm(cell_centers((600, 400)) - SPOT, axis=-1) < RADIUS
    change, flow = LabelledChange("added", BOX, BOX), np.full((400, 600, 2), (3.0, 4.0))
    flow[:100] = np.nan
    pairs = [
        LabelledPair(TABLE, WITH_BADGE, [change], masks=(disc, disc), scene="found"),
        LabelledPair(TABLE, TABLE, [change], masks=(None, disc), flow=flow, scene="missed"),
    ]
    write_pairs(pairs, tmp_path / "pairs")
    figures = json.loads(command("evaluate", tmp_path / "pairs", "--json")[1])
    assert figures["scenes"]["found"]["pixel_f1"] > 0.9 and figures["scenes"]["missed"]["pixel_f1"] == 0
    assert figures["pixel_f1"] == pytest.approx(0.8, abs=0.07)
    assert figures["pixel_iou"] == pytest.approx(figures["pixel_f1"] / (2 - figures["pixel_f1"]))
    assert [figures["flow_epe"], figures["zero_flow_epe"]] == pytest.approx([5, 5], abs=0.1)
