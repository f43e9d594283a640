"""A sheet of labelled pairs, to see what a dataset holds."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from PIL import Image

from ..data.schema import LabelledPair
from ..drawing import COLORS, MIN_HEIGHT, Mark, contact_sheet, side_by_side
from ..io.files import replacing
from .words import counted


def write_preview(pairs: Sequence[LabelledPair], path: Path) -> None:
    with replacing(path) as partial:
        contact_sheet([draw_labels(pair) for pair in pairs], 2).save(partial, "JPEG", quality=85)


def draw_labels(pair: LabelledPair) -> Image.Image:
    marks = list(map(Mark, pair.boxes, (change.kind or "" for change in pair.changes), cycle(COLORS)))
    return side_by_side((pair.before, pair.after), marks, (pair.id, counted(len(marks), "change")), MIN_HEIGHT)
