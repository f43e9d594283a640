"""Benchmarks labelled with one change mask, on the query photo. The reference is `before`, and the query `after`."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...geometry import mask_regions, size_of
from ...io.images import load_image
from ...io.masks import load_mask
from ..schema import LabelledChange, LabelledPair
from .files import Options, find, load_photo, not_black, require

logger = logging.getLogger(__name__)
IMAGE = r"(?i)(.+)\.(png|jpe?g|bmp|tiff?|webp)"
VL_CMU_CD_TEST = {
    *(0, 6, 7, 9, 12, 23, 24, 25, 27, 28, 32, 34, 36, 38, 39, 45, 47, 48, 50, 56, 58, 60, 61, 64, 66, 69, 76),
    *(77, 81, 82, 85, 92, 93, 94, 95, 97, 100, 106, 107, 112, 113, 117, 119, 120, 125, 129, 132, 134, 135, 139),
    *(142, 144, 145, 150),
}
PCD_FOLDS = 5
Convention = Callable[[Path], np.ndarray]  # from a mask's file to its changed pixels


class Files(NamedTuple):
    reference: Path
    query: Path
    mask: Path
    scene: str = ""


def neither_black_nor_sky(path: Path) -> np.ndarray:
    rgb = load_image(path)
    return (rgb.max(-1) > 0) & (rgb.min(-1) < 255)


def dark(path: Path) -> np.ndarray:
    return ~load_mask(path)


def read_changesim(folder: Path, options: Options) -> Iterator[LabelledPair]:
    def listing() -> Iterator[Files]:
        root = folder / f"Query_Seq_{options.split.title()}"
        for warehouse in find(root, r"Warehouse_\d+", "Warehouse_<n>"):
            for name in find(root / warehouse[0], r"Seq_\d+(_dust|_dark)?", "Seq_<n>"):
                yield from by_name(root / warehouse[0] / name[0], "t0/rgb", "rgb", "change_segmentation")

    def condition(files: Files) -> str:
        match = re.search(r"Seq_\d+_(dust|dark)", files.query.parent.parent.name)
        return {"dust": "dusty", "dark": "dark"}[match[1]] if match else "normal"

    files = (x._replace(scene=condition(x)) for x in listed(folder, options) or listing())
    return labelled(folder, files, not_black)


def read_vl_cmu_cd(folder: Path, options: Options) -> Iterator[LabelledPair]:
    def raw() -> Iterator[Files]:
        for sequence in (folder / match[0] for match in find(folder, r"\d+", "<sequence>")):
            if (int(sequence.name) in VL_CMU_CD_TEST) == (options.split == "test"):
                for k in (match[1] for match in find(sequence / "RGB", r"1_(\d+)\.png", "1_<k>.png")):
                    yield Files(sequence / f"RGB/2_{k}.png", sequence / f"RGB/1_{k}.png", sequence / f"GT/gt{k}.png")

    if not (folder / options.split).is_dir():
        return labelled(folder, listed(folder, options) or raw(), neither_black_nor_sky)
    # The binary repack also has rotated copies, which would count a test pair several times.
    repacked = by_name(folder / options.split, "t0", "t1", "mask")
    kept = (x for x in repacked if options.split == "train" or x.query.stem.endswith("_0"))
    return labelled(folder, listed(folder, options) or kept, load_mask)


def read_pcd(folder: Path, options: Options) -> Iterator[LabelledPair]:
    """Without a fold, the test split is all five folds' test pairs."""
    if options.split == "train" and options.fold is None:
        raise ValueError("PCD is cross-validated: choose a fold to train on")
    folds = range(PCD_FOLDS) if options.fold is None else [options.fold]

    def raw() -> Iterator[Files]:
        for subset in "GSV", "TSUNAMI":
            for index, files in enumerate(by_name(folder / subset, "t0", "t1", "mask")):
                if (index % 10 // 2 in folds) == (options.split == "test"):
                    yield files

    def cropped() -> Iterator[Files]:
        for part in (folder / f"set{fold}" / options.split for fold in folds):
            notes = [path for path in (part / "tsunami_or_gsv.txt", folder / "tsunami_or_gsv.txt") if path.is_file()]
            rows = list(rows_of(notes[0], 2)) if notes else []
            subsets = {Path(name).stem: "GSV" if is_gsv == "1" else "TSUNAMI" for name, is_gsv in rows}
            yield from (x._replace(scene=subsets.get(x.mask.stem, "")) for x in by_name(part, "t0", "t1", "mask"))

    if (folder / "set0").is_dir():
        return labelled(folder, listed(folder, options) or cropped(), load_mask)
    return labelled(
        folder, (x._replace(scene=x.query.parent.parent.name) for x in listed(folder, options) or raw()), dark
    )


def read_a_b_label(folder: Path, options: Options) -> Iterator[LabelledPair]:
    """The folders may lie in the source itself, or in a folder for each split."""
    part = folder / options.split if (folder / options.split).is_dir() else folder
    return labelled(folder, listed(folder, options) or by_name(part, "A", "B", "label"), load_mask)


def by_name(folder: Path, references: str, queries: str, masks: str) -> Iterator[Files]:
    """Three subfolders whose files go together by name, whatever their extensions."""
    named = {
        part: {match[1]: match[0] for match in find(folder / part, IMAGE, "<name>.png")}
        for part in (references, queries, masks)
    }
    for stem, name in sorted((named[masks] | named[references] | named[queries]).items()):
        reference, query, mask = (require(folder / part / files.get(stem, name)) for part, files in named.items())
        yield Files(reference, query, mask)


def rows_of(path: Path, width: int) -> Iterator[list[str]]:
    for number, line in enumerate(require(path).read_text("utf-8-sig").splitlines(), 1):
        if fields := re.findall(r"[^\s,]+", line):
            if len(fields) != width or fields[-1] not in ("0", "1"):
                raise ValueError(f"{path}, line {number}: expected {width} fields, the last of them 0 or 1")
            yield fields


def listed(folder: Path, options: Options) -> list[Files]:
    """The valid pairs of an imperfect-match list, if one is given. Its paths are relative to `folder`."""
    if options.matches is None:
        return []
    rows = list(rows_of(options.matches, 4))
    valid = [
        Files(folder / reference, folder / query, folder / mask) for reference, query, mask, ok in rows if ok == "1"
    ]
    if not valid:
        raise ValueError(f"{options.matches} lists no valid pair")
    if len(valid) < len(rows):
        logger.warning("Left out %d of %d pairs, which the list marks as invalid", len(rows) - len(valid), len(rows))
    return valid


def labelled(folder: Path, listing: Iterable[Files], is_change: Convention) -> Iterator[LabelledPair]:
    """Each region of a mask is also a change, with a box in `after` alone."""
    for files in listing:
        before, after, mask = load_photo(files.reference), load_photo(files.query), is_change(files.mask)
        if size_of(mask) != size_of(after):
            raise ValueError(f"{files.mask} and {files.query} differ in size")
        changes = [LabelledChange(None, None, box) for box in mask_regions(mask)[1]]
        name = files.query.as_posix().removeprefix(f"{folder.as_posix()}/")
        yield LabelledPair(before, after, changes, masks=(None, mask), id=name, scene=files.scene)
