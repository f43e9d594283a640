"""Boxes on two photos, as a picture."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .geometry import resize, size_of
from .io.images import ImageInput, load_reduced
from .result import SIDES, Result, reported_boxes

COLORS = ("#ff3b30", "#00c853", "#2f8cff", "#ffd60a", "#ff4fd8", "#00e5ff", "#ff9500", "#b388ff", "#c6ff00", "#ffffff")
MASK_COLOR, IGNORED_COLOR, BACKGROUND = "#00ffd0", "#a0a0a0", "#1c1c1e"
MIN_HEIGHT, MAX_HEIGHT, MAX_WIDTH = 360, 1080, 2400
MOST_WORDED = 6  # words would hide a more crowded picture
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


class Mark(NamedTuple):
    boxes: np.ndarray  # (2, 4), NaN in a photo where there is none
    label: str
    color: str


def draw(before: ImageInput, after: ImageInput, result: Result, max_height: int = MAX_HEIGHT) -> Image.Image:
    """Both photos side by side. Each change has one colour, and its number in `result["changes"]`, from 1.

    If the result has masks, they are tinted.
    """
    count = len(result["changes"])
    labels = [
        f"{number} {change['kind']}" if change["kind"] and count <= MOST_WORDED else str(number)
        for number, change in enumerate(result["changes"], 1)
    ]
    photos, boxes = shown_photos((before, after), result, 0.75 * max_height)
    marks = list(map(Mark, boxes, labels, cycle(COLORS)))
    if "ignored" in result:
        scale = np.tile(size_of(photos[0]), 2) / np.tile(load_reduced(before, 1)[1], 2)
        for box in result["ignored"]["boxes"]:
            marks.insert(0, Mark(np.array([list(box.values()) * scale, np.full(4, np.nan)]), "ignored", IGNORED_COLOR))
    verdict = f"{count} change{'s' * (count > 1)}" if count else result["verdict"].replace("_", " ")
    if "masks" in result:
        photos = [tinted(photo, result["masks"][name]) for photo, name in zip(photos, SIDES, strict=True)]
    return side_by_side(photos, marks, ("Before", f"After: {verdict}"), max_height)


def shown_photos(images: Sequence[ImageInput], result: Result, side: float) -> tuple[list[np.ndarray], np.ndarray]:
    """Both photos, with at least `side` squared of their pixels, and the result's boxes in those pixels."""
    loaded = [load_reduced(image, side) for image in images]
    scales = [np.divide(size_of(pixels), size) for pixels, size in loaded]
    return [pixels for pixels, _ in loaded], reported_boxes(result) * np.tile(scales, 2)


def tinted(photo: np.ndarray, mask: Image.Image) -> np.ndarray:
    picture = Image.fromarray(photo)
    picture.paste(MASK_COLOR, mask=mask.resize(picture.size).point(lambda level: level // 2))
    return np.asarray(picture)


def side_by_side(
    photos: Sequence[np.ndarray], marks: list[Mark], titles: Sequence[str], max_height: int = MAX_HEIGHT
) -> Image.Image:
    widest = max(photo.shape[1] / photo.shape[0] for photo in photos)
    height = max(1, int(min(np.clip(max(len(photo) for photo in photos), MIN_HEIGHT, max_height), MAX_WIDTH / widest)))
    font, margin = ImageFont.load_default(max(15, height // 28)), max(8, height // 50)
    header = 4 * margin
    panels = [draw_panel(photo, side, marks, height, font) for side, photo in enumerate(photos)]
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


def draw_panel(photo: np.ndarray, side: int, marks: list[Mark], height: int, font: Font) -> Image.Image:
    scale = height / len(photo)
    panel = Image.fromarray(resize(photo, (max(1, round(size_of(photo)[0] * scale)), height)))
    pen = ImageDraw.Draw(panel)
    for boxes, label, color in marks:
        if np.isnan(boxes[side]).any():
            continue
        left, top, right, bottom = boxes[side] * scale
        pen.rectangle((left, top, right, bottom), outline=color, width=max(2, height // 180))
        width, line = pen.textlength(f" {label} ", font), pen.textbbox((0, 0), "g", font)[3] + 2
        x, y = max(0, min(left, panel.width - width)), top - line if top >= line else min(bottom, height - line)
        pen.rectangle((x, y, x + width, y + line), color)
        pen.text((x, y), f" {label}", "black", font)
    return panel
