"""Pixel F1 of subtraction after a homography, at each of several levels, on labelled pairs with masks."""

import argparse
from collections import defaultdict

import numpy as np
from peers import blobs, difference

from change_correspondence.data.storage import read_pairs
from change_correspondence.evaluation.dense import dense_figures, mask_counts
from change_correspondence.geometry import resizing, size_of
from change_correspondence.matching.alignment import align

LEVELS = (20, 30, 40, 50, 60, 80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder with metadata.jsonl")
    counts = defaultdict(list)
    for pair in read_pairs(parser.parse_args().pairs):
        photos, matrix = (pair.before, pair.after), align(pair.before, pair.after).homography
        matrix = resizing(*map(size_of, photos)) if matrix is None else matrix
        for side, (truth, to_own) in enumerate(zip(pair.masks, (np.linalg.inv(matrix), matrix), strict=True)):
            if truth is not None:
                levels = difference(photos[side], photos[1 - side], to_own)
                for level in LEVELS:
                    counts[level].append(mask_counts(blobs(levels, level) > 0, truth))
    for level, tally in counts.items():
        print(f"level {level}: pixel F1 {dense_figures(tally)['pixel_f1']:.3f}")


if __name__ == "__main__":
    main()
