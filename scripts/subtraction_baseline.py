"""Pixel F1 of subtraction after a homography, at each of several levels, on labelled pairs with masks."""

import argparse
from collections import defaultdict

import cv2
import numpy as np

from change_correspondence.data.storage import read_pairs
from change_correspondence.evaluation.dense import dense_figures, mask_counts
from change_correspondence.geometry import coverage, resizing, size_of, warp
from change_correspondence.matching.alignment import align

LEVELS = (20, 30, 40, 50, 60, 80)


def difference(own: np.ndarray, other: np.ndarray, to_own: np.ndarray) -> np.ndarray:
    """After matching the exposure, and only where both photos reach."""
    warped, seen = warp(other, to_own, size_of(own)).astype(np.float32), coverage(size_of(other), to_own, size_of(own))
    warped = (warped - warped[seen].mean(0)) * own[seen].std(0) / (warped[seen].std(0) + 1e-3) + own[seen].mean(0)
    return np.abs(cv2.GaussianBlur(warped - own, (5, 5), 0)).max(-1) * seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", help="a folder with metadata.jsonl")
    counts = defaultdict(list)
    for pair in read_pairs(parser.parse_args().pairs):
        photos, matrix = (pair.before, pair.after), align(pair.before, pair.after).matrix
        matrix = resizing(*map(size_of, photos)) if matrix is None else matrix
        for side, (truth, to_own) in enumerate(zip(pair.masks, (np.linalg.inv(matrix), matrix), strict=True)):
            if truth is not None:
                levels = difference(photos[side], photos[1 - side], to_own)
                for level in LEVELS:
                    found = cv2.morphologyEx((levels > level).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
                    found = cv2.morphologyEx(found, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
                    counts[level].append(mask_counts(found > 0, truth))
    for level, tally in counts.items():
        print(f"level {level}: pixel F1 {dense_figures(tally)['pixel_f1']:.3f}")


if __name__ == "__main__":
    main()
