"""The verdict's rules, with no model and no photos."""

from dataclasses import replace

import pytest

from change_correspondence.postprocess.verdict import Evidence, decide

AGREEING = Evidence(
    is_excluded=False,
    has_changes=False,
    doubt=0.2,
    flaws=(None, None),
    is_mirrored=False,
    is_aligned=True,
    recognised=0.95,
    masked=0,
    overlap=0.9,
)


def decided(**evidence):
    return decide(replace(AGREEING, **evidence), min_overlap=0.15)


def test_fit_views_that_agree_are_unchanged_unless_a_change_was_found():
    assert decided() == ("unchanged", None, None)
    assert decided(has_changes=True) == ("changed", None, None)


@pytest.mark.parametrize("flaw", ["blank", "dark", "noise", "blurred"])
def test_a_flawed_view_is_never_unchanged_and_is_named(flaw):
    subjects = {(flaw, None): "The before photo is", (None, flaw): "The after photo is", (flaw, flaw): "Both photos"}
    for flaws, subject in subjects.items():
        verdict, cause, reason = decided(flaws=flaws)
        assert (verdict, cause) == ("not_comparable", flaw) and reason.startswith(subject)


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        ({"is_mirrored": True}, "mirrored"),
        ({"overlap": 0.1}, "too_little_shared"),
        ({"flaws": ("blank", "blank")}, "blank"),
        ({"flaws": ("noise", None)}, "noise"),
    ],
)
def test_changes_are_worthless_when_the_views_cannot_be_compared(evidence, cause):
    assert decided(has_changes=True, **evidence).cause == cause


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        ({"flaws": (None, "blurred")}, "blurred"),
        ({"flaws": ("blank", None)}, "blank"),
        ({"masked": 0.2}, "disagreement"),
        ({"recognised": 0.6}, "disagreement"),
        ({"is_aligned": False, "recognised": 0.8}, "disagreement"),
        ({"is_aligned": False, "doubt": 0.9}, "disagreement"),
    ],
)
def test_weak_evidence_allows_a_change_but_no_all_clear(evidence, cause):
    assert decided(**evidence).cause == cause
    assert decided(has_changes=True, **evidence).verdict == "changed"


def test_a_model_that_cannot_recognise_a_place_needs_a_homography():
    assert decided(recognised=None).verdict == "unchanged"
    assert decided(recognised=None, is_aligned=False).cause == "unaligned"
