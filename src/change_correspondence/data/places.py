"""Real places, each photographed several times with nothing changed."""

import json
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import cell_centers, project_points, resizing, size_of, warp
from ..io.files import read_text
from ..matching.alignment import align
from .listing import list_photos
from .photos import read_photo


class TwoViews(NamedTuple):
    before: np.ndarray
    after: np.ndarray
    homography: np.ndarray  # before to after; a plain stretch if no homography fits
    origins: np.ndarray | None  # (height, width, 2) estimated place in `before` of each pixel of `after`


class PlaceCollection:
    """A folder with one subfolder for each place. Photos that are neighbours by name make a pair.

    Places that may overlap share a `group` in `metadata.jsonl`, where a line's `id` is its subfolder's name.
    """

    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder)
        neighbours = pairwise(sorted(list_photos(folder)))
        self.pairs = [(first, second) for first, second in neighbours if first.parent == second.parent]
        lines = read_text(folder / "metadata.jsonl").splitlines() if (folder / "metadata.jsonl").exists() else []
        self.groups = {row["id"]: row["group"] for row in map(json.loads, lines)}
        if len({self.group(first) for first, _ in self.pairs}) < 2:
            raise ValueError(f"{folder} needs at least two places, each a subfolder with two or more photos")

    def random_views(self, rng: np.random.Generator) -> TwoViews:
        paths = self.pairs[rng.integers(len(self.pairs))]
        return matched_views(*paths[:: rng.choice([1, -1])])

    def views_of_two(self, rng: np.random.Generator) -> list[TwoViews]:
        """Of places in different groups."""
        first = self.pairs[rng.integers(len(self.pairs))]
        others = [pair for pair in self.pairs if self.group(pair[0]) != self.group(first[0])]
        return [matched_views(*first), matched_views(*others[rng.integers(len(others))])]

    def group(self, photo: Path) -> str:
        return self.groups.get(photo.parent.name, photo.parent.name)


@lru_cache(maxsize=512)
def matched_views(before_path: Path, after_path: Path) -> TwoViews:
    """Optical flow supplies the parallax that the homography leaves."""
    before, after = read_photo(before_path), read_photo(after_path)
    homography = align(before, after).homography
    if homography is None:
        return TwoViews(before, after, resizing(size_of(before), size_of(after)), None)
    warped = warp(before, homography, size_of(after), cv2.BORDER_REPLICATE)
    greys = [cv2.equalizeHist(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)) for view in (after, warped)]
    parallax = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(greys[0], greys[1], None)  # type: ignore[call-overload]
    origins = project_points(cell_centers(size_of(after)) + parallax, np.linalg.inv(homography))
    return TwoViews(before, after, homography, origins.astype(np.float32))
