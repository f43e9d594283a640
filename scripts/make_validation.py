"""Write the synthetic validation suites, from the photos that training never sees. `evaluate` reads each."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from change_correspondence.data.photos import PhotoCollection
from change_correspondence.data.schema import LabelledPair
from change_correspondence.data.storage import write_pairs
from change_correspondence.data.synthesis.objects import MARKS, REPLACEMENTS, Paster
from change_correspondence.data.synthesis.pairs import CAMERAS, comparable_pair, random_stage, staged_pair, warped_pair
from change_correspondence.geometry import box_area

SIZE = (320, 240)
SMALLEST_SIDE = 12


def by_camera(photos: PhotoCollection, most_edits: int, rng: Generator, index: int) -> LabelledPair:
    camera = list(CAMERAS)[index % len(CAMERAS)]
    pair = comparable_pair(rng, photos, SIZE, int(rng.integers(min(1, most_edits), most_edits + 1)), camera)
    pair.scene, pair.flow = camera, pair.flow if most_edits else None  # it would only fill the disk
    return pair


def by_modification(photos: PhotoCollection, rng: Generator, index: int) -> LabelledPair:
    styles = [*REPLACEMENTS, *MARKS, "relocated"]
    style, stage = styles[index % len(styles)], random_stage(rng, photos, SIZE, 0, rng.choice(["fixed", "moved"]))
    paster = Paster(rng, photos, stage)
    if style == "relocated":
        paster.move()
    else:
        (paster.mark if style in MARKS else paster.replace)(style)
    pair = staged_pair(rng, stage)
    pair.scene = style
    return pair


def draw_pair(make: Callable[[Generator, int], LabelledPair], seed: int, index: int) -> LabelledPair:
    """Pairs with a change under the smallest size that the model promises are drawn again."""
    rng = np.random.default_rng([seed, index])
    while (box_area((pair := make(rng, index)).boxes) < SMALLEST_SIDE**2).any():
        pass
    pair.id = f"{pair.scene}_{index}"
    return pair


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder with images/ and instances.json")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    photos = PhotoCollection(args.photos, "validation")
    suites = {
        "unchanged": (1000, partial(by_camera, photos, 0)),
        "changed": (300, partial(by_camera, photos, 4)),
        "modified": (420, partial(by_modification, photos)),
        "warped": (200, lambda rng, _: warped_pair(rng, photos, SIZE)),
    }
    for seed, (name, (count, make)) in enumerate(suites.items()):
        write_pairs((draw_pair(make, seed, index) for index in range(count)), args.output / name)


if __name__ == "__main__":
    main()
