"""The verdict. `unchanged` is a finding: both views were fit to judge, and what they share agrees."""

from dataclasses import dataclass
from typing import NamedTuple

from ..preprocess.fitness import Flaw
from ..result import SIDES, Cause, Verdict

# The share of the common view that must be recognised before "unchanged" is promised, with a homography and without.
# Without one, only the model vouches for the pair, and what it does not recognise may be the change itself.
MIN_RECOGNISED, MIN_RECOGNISED_UNALIGNED = 0.7, 0.9
MOST_DOUBT_UNALIGNED = 0.7  # without a homography scores are lower, so a near miss is often a change
MOST_MASKED = 0.07
FLAWS = {
    "blank": "blank: the lens may be covered, or the scene too dark or too bright",
    "dark": "nearly black",
    "noise": "only sensor noise, with nothing of a scene",
    "blurred": "too blurred to show what may have changed",
}


@dataclass(frozen=True)
class Evidence:
    """All that the verdict rests on. No field has a default, so none can be forgotten."""

    is_excluded: bool  # the options leave nothing that could be reported
    has_changes: bool
    doubt: float  # the best score, as a share of the threshold
    flaws: tuple[Flaw | None, Flaw | None]
    is_mirrored: bool
    is_aligned: bool  # a homography fits
    recognised: float | None  # the share of the common view that the model finds in both; None if it cannot tell
    masked: float  # the share of the common view that the model takes for changed, whether or not it boxes it
    overlap: float  # the share of a photo that was recognised, in the photo where it is larger; ignored parts aside


class Decision(NamedTuple):
    verdict: Verdict
    cause: Cause | None = None
    reason: str | None = None


def decide(evidence: Evidence, min_overlap: float) -> Decision:
    refusal = why_not_comparable(evidence, min_overlap)
    if refusal:
        return refusal
    if evidence.has_changes:
        return Decision("changed")
    return why_not_unchanged(evidence) or Decision("unchanged")


def why_not_comparable(evidence: Evidence, min_overlap: float) -> Decision | None:
    """What makes even the changes that were found worthless."""
    if evidence.is_excluded:
        reason = "Nothing was compared: the whole view is ignored, or the smallest change is larger than the photo."
        return refused("nothing_to_compare", reason)
    unseen = [flaw for flaw in evidence.flaws if flaw in ("blank", "dark", "noise")]
    # An object may be all there is on a bare wall.
    is_bare_wall = unseen == ["blank"] and evidence.has_changes and can_match_places(evidence)
    if unseen and not (is_bare_wall and evidence.overlap > MIN_RECOGNISED):
        return flawed(evidence, unseen[0])
    if evidence.is_mirrored:
        return refused("mirrored", "One photo is a mirror image of the other: flip it, and compare them again.")
    if evidence.overlap < min_overlap:
        if "blurred" in evidence.flaws:
            return flawed(evidence, "blurred")
        reason = f"The photos share too little: at most {evidence.overlap:.0%} of one was recognised in the other."
        return refused("too_little_shared", reason)
    return None


def why_not_unchanged(evidence: Evidence) -> Decision | None:
    """What keeps the absence of changes from proving anything."""
    if "blurred" in evidence.flaws:
        return flawed(evidence, "blurred")
    if not can_match_places(evidence):
        reason = "No change was found, but nothing shows that the photos are of one place: they could not be aligned."
        return refused("unaligned", reason)
    needed = MIN_RECOGNISED if evidence.is_aligned else MIN_RECOGNISED_UNALIGNED
    if evidence.recognised is not None and evidence.recognised < needed:
        share = f"{evidence.recognised:.0%}"
        reason = f"Only {share} of the view was recognised in both photos; the rest is covered or different."
        return refused("disagreement", reason)
    if evidence.masked > MOST_MASKED:
        return refused(
            "disagreement", f"About {evidence.masked:.0%} of the view differs, though no one thing stands out."
        )
    if not evidence.is_aligned and evidence.doubt > MOST_DOUBT_UNALIGNED:
        reason = "The photos could not be aligned, and parts of them differ. Take them from closer to one viewpoint."
        return refused("disagreement", reason)
    return None


def can_match_places(evidence: Evidence) -> bool:
    return evidence.is_aligned or evidence.recognised is not None


def flawed(evidence: Evidence, flaw: Flaw) -> Decision:
    names = [name for name, own in zip(SIDES, evidence.flaws, strict=True) if own == flaw]
    subject = "Both photos are" if len(names) == 2 else f"The {names[0]} photo is"
    return refused(flaw, f"{subject} {FLAWS[flaw]}.")


def refused(cause: Cause, reason: str) -> Decision:
    return Decision("not_comparable", cause, reason)
