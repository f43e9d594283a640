"""Stages 2 and 3 as the WACV 2025 paper has them. Unlike the default, they drop every box that finds no partner."""

from dataclasses import dataclass

from .pairing import Candidate, Match, alone, best_assignment, best_first, cosines, place_overlaps

MIN_GEOMETRIC_IOU = 0.1
Views = tuple[list[Candidate], list[Candidate]]


@dataclass(frozen=True)
class PaperPairing:
    """The threshold, then each stage that is switched on. Where no homography fits, only `hungarian` acts.

    Args:
        overlap_filter: Keep the boxes that overlap one of the other view's after alignment (section 3.2).
        geometric: Pair overlapping boxes that are each other's best. The authors' code does; the paper does not say.
        hungarian: Pair the boxes that are left by the cosine of their embeddings (section 3.3).
    """

    overlap_filter: bool = True
    geometric: bool = False
    hungarian: bool = True

    def __post_init__(self) -> None:
        if not (self.geometric or self.hungarian):
            raise ValueError("nothing would pair the boxes: switch on geometric, hungarian or both")

    def __call__(
        self, before: list[Candidate], after: list[Candidate], threshold: float, is_aligned: bool
    ) -> list[Match]:
        # These are never reported, but give a result its `top_score`.
        changes = [alone(candidate) for candidate in before + after if candidate.score < threshold]
        before, after = confident(before, after, threshold)
        if self.overlap_filter and is_aligned:
            before, after = overlapping(before, after)
        for is_on, match in (self.geometric and is_aligned, mutual_picks), (self.hungarian, most_alike):
            if is_on and before and after:
                partners = match(before, after)
                pairs = [(before[i], after[j]) for i, j in partners.items()]
                changes += [Match(min(candidate.score for candidate in pair), pair) for pair in pairs]
                before = [candidate for i, candidate in enumerate(before) if i not in partners]
                after = [candidate for j, candidate in enumerate(after) if j not in partners.values()]
        return best_first(changes)


def confident(before: list[Candidate], after: list[Candidate], threshold: float) -> Views:
    return [c for c in before if c.score >= threshold], [c for c in after if c.score >= threshold]


def overlapping(before: list[Candidate], after: list[Candidate]) -> Views:
    rows, columns = (place_overlaps(before, after) > 0).nonzero()
    return [before[i] for i in sorted(set(rows))], [after[j] for j in sorted(set(columns))]


def mutual_picks(before: list[Candidate], after: list[Candidate]) -> dict[int, int]:
    """Candidates come best first, so a box's first overlap is its best."""
    near = place_overlaps(before, after) > MIN_GEOMETRIC_IOU
    return {i: j for i, j in enumerate(near.argmax(1)) if near[i, j] and near[:, j].argmax() == i}


def most_alike(before: list[Candidate], after: list[Candidate]) -> dict[int, int]:
    if before[0].embedding is None:
        raise ValueError("Hungarian matching needs a model that gives box embeddings, such as CywsModel")
    return best_assignment(2 + cosines(before, after))  # all above 0, so that no match is refused
