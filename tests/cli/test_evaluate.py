import json
import os
import subprocess
import sys

import numpy as np
import pytest
from scenes import BOX, TABLE, WITH_BADGE, WITH_COIN, tiny_cyws

from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.data.storage import write_pairs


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
    assert figures["pair_f1_by_scene"] == {"right": 1, "missed": 0}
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


def test_agrees_with_the_independent_scorer_and_keeps_its_quality(command, shared):
    floors = {"fixed-camera": 0.75, "moved-camera": 0.7, "indoor": 0.4}
    suites = [shared / "real-pairs" / name for name in floors]
    scored = subprocess.run([sys.executable, shared / "tools/score.py", *suites], stdout=subprocess.PIPE, check=True)
    for suite, line in zip(suites, scored.stdout.splitlines(), strict=True):
        ours = json.loads(command("evaluate", suite, "--json")[1])["pair_f1"]
        assert ours == pytest.approx(json.loads(line)["pair_f1"], abs=0.005)
        assert ours >= floors[suite.name]
