"""Pairs the photos of two visits by what they show."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from ..data.listing import ListedPair, matched_pairs
from ..engine.comparer import Comparer
from ..io.folders import list_photos
from ..io.images import ImageError, load_reduced
from ..matching.keypoints import SEARCH_SIDES
from ..matching.partners import Pair, Sketch, find_partners, shortlisted, sketch

LEAST_RECOGNISED = 0.4  # of a photo, by the model; different places seldom reach a quarter
SHORTLISTED_FOR_THE_MODEL = 3
Visit = dict[str, Sketch]


def pair_visits(first: str | Path, second: str | Path, pipe: Comparer) -> list[ListedPair]:
    """Every photo of the two folders: with its partner, alone, or with the `problem` that made it unreadable."""
    folders = Path(first), Path(second)
    (earlier, earlier_problems), (later, later_problems) = map(sketched, folders)
    named = [(pair.before, pair.after) for pair in matched_pairs(*folders) if pair.before and pair.after]
    pairs = confirmed_by_keypoints(earlier, later, named)

    readable = [(before, after) for before, after in named if before in earlier and after in later]
    rightly_named = sorted(set(pairs) & set(named))
    if rightly_named and 2 * len(rightly_named) >= len(readable):
        pairs = trusting_names(pairs, rightly_named, named)
    pairs += confirmed_by_model(without(earlier, pairs, 0), without(later, pairs, 1), pipe)
    if not pairs:  # nothing contradicts the names either
        pairs = named

    listed = [ListedPair(*pair) for pair in sorted(pairs)]
    befores, afters = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    listed += [ListedPair(x, None, earlier_problems.get(x)) for x in [*earlier, *earlier_problems] if x not in befores]
    listed += [ListedPair(None, x, later_problems.get(x)) for x in [*later, *later_problems] if x not in afters]
    return listed


def trusting_names(
    confirmed: list[tuple[str, str]], rightly_named: list[tuple[str, str]], named: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Names that have proved right also pair photos that cannot be matched, such as one of a covered lens."""
    pairs = rightly_named + unused(confirmed, rightly_named)
    pairs += unused(named, pairs)
    befores, afters = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    further_shots = [(before, after) for before, after in confirmed if before not in befores or after not in afters]
    return pairs + further_shots


def sketched(folder: Path) -> tuple[Visit, dict[str, str]]:
    """The readable photos' sketches, and what is wrong with each of the others."""

    def attempt(photo: str) -> Sketch | str:
        try:
            return sketch(load_reduced(photo, SEARCH_SIDES[1])[0])
        except ImageError as error:
            return str(error)

    photos = list(map(str, list_photos(folder)))
    with ThreadPoolExecutor(2) as pool:  # more would hold many large photos in memory
        shown = tqdm(pool.map(attempt, photos), "Reading", len(photos), leave=False, disable=None, unit="photo")
        outcomes = dict(zip(photos, shown, strict=True))
    sketches = {photo: outcome for photo, outcome in outcomes.items() if isinstance(outcome, Sketch)}
    return sketches, {photo: outcome for photo, outcome in outcomes.items() if isinstance(outcome, str)}


def confirmed_by_keypoints(earlier: Visit, later: Visit, named: list[tuple[str, str]]) -> list[tuple[str, str]]:
    rows, columns = ({photo: index for index, photo in enumerate(visit)} for visit in (earlier, later))
    hints = [(rows[before], columns[after]) for before, after in named if before in rows and after in columns]
    return by_name(find_partners(list(earlier.values()), list(later.values()), hints), earlier, later)


def confirmed_by_model(earlier: Visit, later: Visit, pipe: Comparer) -> list[tuple[str, str]]:
    """The model recognises a place from viewpoints too far apart for keypoints, but takes far longer."""
    if not earlier or not later or "visibility" not in pipe.model.config.outputs:
        return []
    shortlist = shortlisted(list(earlier.values()), list(later.values()), SHORTLISTED_FOR_THE_MODEL)
    candidates = by_name(sorted(shortlist), earlier, later)
    plain = Comparer(pipe.model, device=pipe.device)  # without the user's options
    shares = {}
    for pair, result in zip(candidates, plain.attempts(candidates), strict=True):
        if not isinstance(result, ValueError):
            shares[pair] = max(result["alignment"]["overlap_before"], result["alignment"]["overlap_after"])
    likely = [pair for pair in shares if shares[pair] >= LEAST_RECOGNISED]
    return unused(sorted(likely, key=lambda pair: -shares[pair]), [])


def by_name(pairs: list[Pair], earlier: Visit, later: Visit) -> list[tuple[str, str]]:
    befores, afters = list(earlier), list(later)
    return [(befores[row], afters[column]) for row, column in pairs]


def without(visit: Visit, pairs: list[tuple[str, str]], side: int) -> Visit:
    paired = {pair[side] for pair in pairs}
    return {photo: each for photo, each in visit.items() if photo not in paired}


def unused(candidates: list[tuple[str, str]], pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """In order, the candidates whose photos are in no pair yet."""
    befores, afters, chosen = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}, []
    for before, after in candidates:
        if before not in befores and after not in afters:
            chosen.append((before, after))
            befores.add(before)
            afters.add(after)
    return chosen
