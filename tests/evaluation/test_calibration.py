import pytest
from make_example import with_disc
from scenes import TABLE

from change_correspondence.data.schema import LabelledPair
from change_correspondence.evaluation.calibration import calibrated_threshold


@pytest.mark.parametrize("allowed", [0, 2])
def test_threshold_is_the_lowest_that_meets_the_rate(pipe, allowed):
    photos = [(TABLE, with_disc(TABLE, "coin", (500, 200), radius)) for radius in (4, 6, 12, 40)]
    threshold = calibrated_threshold(pipe, [LabelledPair(*pair) for pair in photos], allowed / 4)
    at, under = (sum(len(r["changes"]) for r in pipe(photos, threshold=x)) for x in (threshold, threshold - 0.01))
    assert at <= allowed < under
