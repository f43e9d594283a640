"""Boxes on two photos, as a picture."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from .findings import findings
from .geometry import Size, resize, size_of
from .io.images import ImageInput, load_reduced
from .result import SIDES, Result

COLORS = ("#ff3b30", "#00c853", "#2f8cff", "#ffd60a", "#ff4fd8", "#00e5ff", "#ff9500", "#b388ff", "#c6ff00", "#ffffff")
MASK_COLOR, IGNORED_COLOR, BACKGROUND = "#00ffd0", "#a0a0a0", "#1c1c1e"
MIN_HEIGHT, MAX_HEIGHT, MAX_WIDTH = 360, 1080, 2400
MOST_WORDED = 6  # words would hide a more crowded picture


class Mark(NamedTuple):
    boxes: np.ndarray  # (2, 4) in the photos' full pixels, NaN in a photo where there is none
    label: str
    color: str
    origin: np.ndarray | None = None  # a box in `after`, from which an arrow leads to this one


def draw(before: ImageInput, after: ImageInput, result: Result, max_height: int = MAX_HEIGHT) -> Image.Image:
    """Both photos side by side. Each change has one colour and one number, which the two halves of a move share.

    If the result has masks, they are tinted.
    """
    loaded = [load_reduced(image, 0.75 * max_height) for image in (before, after)]
    photos, sizes = [pixels for pixels, _ in loaded], [size for _, size in loaded]
    if "masks" in result:
        photos = [tinted(photo, result["masks"][name]) for photo, name in zip(photos, SIDES, strict=True)]
    count = len(findings(result))
    verdict = f"{count} change{'s' * (count > 1)}" if count else result["verdict"].replace("_", " ")
    marks = marks_of(result, with_words=count <= MOST_WORDED)
    return side_by_side(photos, marks, ("Before", f"After: {verdict}"), max_height, sizes)


def marks_of(result: Result, with_words: bool) -> list[Mark]:
    marks = []
    for box in result["ignored"]["boxes"] if "ignored" in result else ():
        marks.append(Mark(np.array([list(box.values()), [np.nan] * 4]), "ignored", IGNORED_COLOR))
    for finding, color in zip(findings(result), cycle(COLORS)):
        is_worded = with_words and finding.words != "changed"
        label = f"{finding.number} {finding.words}" if is_worded else str(finding.number)
        marks.append(Mark(finding.boxes, label, color, finding.origin))
    return marks


def tinted(photo: np.ndarray, mask: Image.Image) -> np.ndarray:
    picture = Image.fromarray(photo)
    picture.paste(MASK_COLOR, mask=mask.resize(picture.size).point(lambda level: level // 2))
    return np.asarray(picture)


def side_by_side(
    photos: Sequence[np.ndarray],
    marks: list[Mark],
    titles: Sequence[str],
    max_height: int = MAX_HEIGHT,
    sizes: Sequence[Size] = (),
) -> Image.Image:
    """`sizes` are the photos' full sizes, if they were decoded smaller."""
    sizes = sizes or [size_of(photo) for photo in photos]
    widest = max(photo.shape[1] / photo.shape[0] for photo in photos)
    height = max(1, int(min(np.clip(max(len(photo) for photo in photos), MIN_HEIGHT, max_height), MAX_WIDTH / widest)))
    font, margin = ImageFont.load_default(max(15, height // 28)), max(8, height // 50)
    header = 4 * margin
    panels = [draw_panel(photo, sizes[side], side, marks, height) for side, photo in enumerate(photos)]
    picture = Image.new("RGB", (panels[0].width + panels[1].width + 3 * margin, header + height + margin), BACKGROUND)
    for panel, left, title in zip(panels, (margin, panels[0].width + 2 * margin), titles, strict=True):
        picture.paste(panel, (left, header))
        ImageDraw.Draw(picture).text((left, header / 2), title, "white", font, anchor="lm")
    return picture


def contact_sheet(pictures: Sequence[Image.Image], columns: int = 1) -> Image.Image:
    width, height = np.max([picture.size for picture in pictures], 0).tolist()
    sheet = Image.new("RGB", (width * columns, height * -(-len(pictures) // columns)), BACKGROUND)
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (width * (index % columns), height * (index // columns)))
    return sheet


def draw_panel(photo: np.ndarray, size: Size, side: int, marks: list[Mark], height: int) -> Image.Image:
    """One photo, whose full size is `size`, with its boxes."""
    scale, font = height / size[1], ImageFont.load_default(max(16, height // 24))
    pixels = resize(photo, (max(1, round(size[0] * scale)), height))
    for mark in marks:
        if side and mark.origin is not None:
            draw_arrow(pixels, mark.origin * scale, mark.boxes[1] * scale, mark.color)
    panel = Image.fromarray(pixels)
    pen = ImageDraw.Draw(panel)
    for boxes, label, color, _ in marks:
        if np.isnan(boxes[side]).any():
            continue
        left, top, right, bottom = boxes[side] * scale
        pen.rectangle((left, top, right, bottom), outline=color, width=max(2, height // 180))
        width, line = pen.textlength(f" {label} ", font), pen.textbbox((0, 0), "g", font)[3] + 2
        x, y = max(0, min(left, panel.width - width)), top - line if top >= line else min(bottom, height - line)
        pen.rectangle((x, y, x + width, y + line), color)
        pen.text((x, y), f" {label}", "black", font)
    return panel


def draw_arrow(pixels: np.ndarray, source: np.ndarray, target: np.ndarray, color: str) -> None:
    start, end = ((box[:2] + box[2:]) / 2 for box in (source, target))
    thickness = max(2, len(pixels) // 180)
    tip = min(0.5, 6 * thickness / max(1.0, float(np.linalg.norm(end - start))))
    points = start.astype(int).tolist(), end.astype(int).tolist()
    cv2.arrowedLine(pixels, points[0], points[1], ImageColor.getrgb(color), thickness, cv2.LINE_AA, tipLength=tip)
