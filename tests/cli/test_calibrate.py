import cv2
import numpy as np
import pytest
from make_example import with_disc
from PIL import Image
from scenes import TABLE
from transformers import pipeline

from change_correspondence.data.schema import LabelledPair
from change_correspondence.data.storage import write_pairs

# Called unchanged here, so that there are false alarms to count. The grain keeps their scores apart and under 1.
GRAIN = np.random.default_rng(0).normal(0, 25, (*TABLE.shape[:2], 1))
GRAINY = (TABLE + cv2.GaussianBlur(GRAIN, (0, 0), 2)[..., None] * 4).clip(0, 255).astype(np.uint8)
SPECKLED = [(GRAINY, with_disc(TABLE, "coin", (500, 200), radius)) for radius in (5, 7, 9, 12, 20, 40)]


def test_threshold_is_the_lowest_that_meets_the_rate(command, labelled, tmp_path):
    write_pairs([LabelledPair(*pair) for pair in SPECKLED], tmp_path / "pairs")
    printed = command(
        "calibrate", tmp_path / "pairs", "--rate", 0.5, "--changed", labelled, "--output", tmp_path / "model"
    )[1]
    pipe = pipeline("change-correspondence", model=str(tmp_path / "model"))
    at, under = (sum(len(r["changes"]) for r in pipe(SPECKLED, threshold=x)) for x in (None, pipe.threshold - 0.01))
    assert at <= 3 < under
    assert "Recall, on 7 changed pairs" in printed and "too few" not in printed
    assert "Recalibrated" in (tmp_path / "model/README.md").read_text()
    assert command("calibrate", tmp_path / "pairs", "--output", tmp_path / "model")[0] == 2


def test_too_few_pairs_are_called_that_and_never_lower_the_threshold(command, pipe, tmp_path):
    (tmp_path / "later").mkdir()
    for name in "reference.png", "later/1.png", "later/2.png":
        Image.fromarray(TABLE).save(tmp_path / name)
    printed = command("calibrate", tmp_path / "reference.png", tmp_path / "later")[1]
    assert "2 unchanged pairs are too few to tell whether 0.01 is met: that takes 300" in printed
    assert f"Use --threshold {pipe.threshold}," in printed
    assert float(printed.split("confidence")[1].split()[0]) == pytest.approx(3 / 2, abs=0.01)
