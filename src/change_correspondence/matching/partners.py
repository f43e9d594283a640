"""Finds which photos of two visits show the same place: a cheap descriptor shortlists, and geometry confirms."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy.cluster.vq import kmeans2

from ..geometry import Size, resize
from .fitting import fit_homography
from .keypoints import Detector, View

DETECTOR = Detector(partial(cv2.SIFT.create, 600, contrastThreshold=0.015), 1)
WORDS, MOST_TRAINING_CODES = 32, 20_000
SHORTLISTED = 4
COLOR_WEIGHT = 0.25
NEAREST_RATIO = 0.88
TOLERANCE = 0.02  # of the longer side, which leaves room for parallax
LEAST_SUPPORT = 12
LEAST_SHARE_OF_BEST = 0.5  # a look-alike room matches too, but far less well than the room itself
HINT_WEIGHT = 1.3  # enough to settle a tie
Pair = tuple[int, int]


class Sketch(NamedTuple):
    """What is kept of a photo: about 80 kB."""

    size: Size
    points: np.ndarray
    codes: np.ndarray  # uint8 SIFT descriptors
    colors: np.ndarray


def sketch(photo: np.ndarray) -> Sketch:
    view = View(photo)
    points, codes = view.keypoints(DETECTOR)
    codes = np.zeros((0, 128), np.uint8) if codes is None else codes.astype(np.uint8)
    histogram = cv2.calcHist([resize(photo, (48, 48))], [0, 1, 2], None, [5] * 3, [0, 256] * 3)
    return Sketch(view.size, points, codes, unit(np.sqrt(histogram.ravel())))


def find_partners(first: Sequence[Sketch], second: Sequence[Sketch], hints: Iterable[Pair] = ()) -> list[Pair]:
    """Each photo's best partner in the other visit, if one is confirmed. `hints` are checked too, and win a tie.

    If half the hints are confirmed, those come first. Several shots of one place may share a partner.
    """
    if not first or not second:
        return []
    hinted = set(hints)
    shortlist = sorted(shortlisted(first, second) | hinted)
    with ThreadPoolExecutor() as pool:
        supports = pool.map(lambda pair: support(first[pair[0]], second[pair[1]]), shortlist)
    confirmed = {pair: count for pair, count in zip(shortlist, supports, strict=True) if count >= LEAST_SUPPORT}
    are_hints_right = 2 * len(hinted & confirmed.keys()) >= len(hinted)

    def rank(pair: Pair) -> tuple[bool, float]:
        is_hinted = pair in hinted
        return is_hinted and are_hints_right, confirmed[pair] * (HINT_WEIGHT if is_hinted else 1)

    best: list[dict[int, float]] = [{}, {}]  # for each visit, the support of each paired photo's partner
    partners = []
    for pair in sorted(confirmed, key=rank, reverse=True):
        taken = [own[index] for own, index in zip(best, pair, strict=True) if index in own]
        if len(taken) < 2 and confirmed[pair] >= LEAST_SHARE_OF_BEST * max(taken, default=0):
            partners.append(pair)
            for own, index in zip(best, pair, strict=True):
                own.setdefault(index, confirmed[pair])
    return sorted(partners)


def shortlisted(first: Sequence[Sketch], second: Sequence[Sketch], count: int = SHORTLISTED) -> set[Pair]:
    """Each photo with the few that look most like it."""
    words = vocabulary([*first, *second])
    own, other = (np.stack([descriptor(each, words) for each in visit]) for visit in (first, second))
    likeness = own @ other.T
    for_first = np.argsort(-likeness, 1)[:, :count].tolist()
    for_second = np.argsort(-likeness.T, 1)[:, :count].tolist()
    pairs = {(row, column) for row, columns in enumerate(for_first) for column in columns}
    return pairs | {(row, column) for column, rows in enumerate(for_second) for row in rows}


def vocabulary(sketches: Sequence[Sketch]) -> np.ndarray:
    """The typical keypoints of these photos, by k-means."""
    each = max(1, MOST_TRAINING_CODES // len(sketches))
    sample = np.concatenate([sketch.codes[:: 1 + len(sketch.codes) // each] for sketch in sketches])
    codes = rooted(np.unique(sample, axis=0))  # copies of a photo would leave some words without keypoints
    if len(codes) < 10 * WORDS:
        return np.zeros((1, 128), np.float32)
    return kmeans2(codes, WORDS, minit="points", rng=0)[0]


def descriptor(sketch: Sketch, words: np.ndarray) -> np.ndarray:
    """VLAD (Jegou et al., 2010): how the photo's keypoints differ from the typical ones. Its colours follow."""
    codes = rooted(sketch.codes)
    nearest = (codes @ words.T - 0.5 * np.square(words).sum(1)).argmax(1)
    sums = np.eye(len(words), dtype=np.float32)[nearest].T @ (codes - words[nearest])
    return np.concatenate([unit(unit(sums).ravel()), COLOR_WEIGHT * sketch.colors])


def support(own: Sketch, other: Sketch) -> int:
    """How many matched keypoints agree on one change of viewpoint."""
    if min(len(own.codes), len(other.codes)) < LEAST_SUPPORT:
        return 0
    distances = np.sqrt((2 - 2 * rooted(own.codes) @ rooted(other.codes).T).clip(0))
    rows, nearest = np.arange(len(distances)), distances.argmin(1)
    is_mutual = distances.argmin(0)[nearest] == rows
    least = distances[rows, nearest]
    distances[rows, nearest] = np.inf
    is_match = is_mutual & (least < NEAREST_RATIO * distances.min(1))
    points = own.points[is_match], other.points[nearest[is_match]]
    fit = fit_homography(points, (own.size, other.size), TOLERANCE * max(other.size))
    return fit.inliers if fit else 0


def rooted(codes: np.ndarray) -> np.ndarray:
    """RootSIFT (Arandjelovic and Zisserman, 2012), which has unit length."""
    return unit(np.sqrt(codes, dtype=np.float32))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
