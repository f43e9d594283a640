"""Scores that the rest of a pair raises."""

import numpy as np
import pytest

from change_correspondence.postprocess.odds import with_crowd_odds, with_unaligned_odds
from change_correspondence.result import Change


def change(score, side=10):
    return Change(score, "added", np.array([[0.0, 0, side, side]] * 2))


def scores(changes):
    return [each.score for each in changes]


def test_without_a_homography_only_a_certain_change_makes_the_others_likelier():
    assert scores(with_unaligned_odds([change(0.5), change(0.45)])) == [0.5, 0.45]
    assert scores(with_unaligned_odds([change(0.8), change(0.5)])) == pytest.approx([0.865, 0.615], abs=0.001)


def test_a_crowd_makes_only_changes_of_its_size_likelier():
    doubtful = [change(0.4), change(0.4, side=100)]
    assert scores(with_crowd_odds([change(0.9)] * 12 + doubtful))[-2:] == [0.4, 0.4]
    assert scores(with_crowd_odds([change(0.9)] * 36 + doubtful))[-2:] == pytest.approx([2 / 3, 0.4])
