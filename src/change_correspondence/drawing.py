"""A result as a picture."""

from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .geometry import resize, size_of
from .images import ImageInput, load_image
from .postprocessing import BOX_KEYS, Result

COLORS = ("#ff3b30", "#00c853", "#2f8cff", "#ffd60a", "#ff4fd8", "#00e5ff", "#ff9500", "#b388ff", "#c6ff00", "#ffffff")
MIN_HEIGHT, MAX_HEIGHT, MAX_WIDTH = 360, 1080, 2400


def draw(before: ImageInput, after: ImageInput, result: Result) -> Image.Image:
    """Both photos side by side at one height. Each change has one colour and its number in `result["changes"]`, from 1."""
    photos = load_image(before), load_image(after)
    widest = max(photo.shape[1] / photo.shape[0] for photo in photos)
    height = max(1, int(min(np.clip(max(len(photo) for photo in photos), MIN_HEIGHT, MAX_HEIGHT), MAX_WIDTH / widest)))
    font = ImageFont.load_default(max(15, height // 28))
    margin = max(8, height // 50)
    header = 4 * margin

    panels = [
        draw_panel(photo, side, result, height, font) for photo, side in zip(photos, ("before", "after"), strict=True)
    ]
    picture = Image.new("RGB", (panels[0].width + panels[1].width + 3 * margin, header + height + margin), "#1c1c1e")
    count = len(result["changes"])
    verdict = f"{count} change{'s' * (count > 1)}" if count else result["verdict"].replace("_", " ")
    lefts = margin, panels[0].width + 2 * margin
    for panel, left, title in zip(panels, lefts, ("Before", f"After: {verdict}"), strict=True):
        picture.paste(panel, (left, header))
        ImageDraw.Draw(picture).text((left, header / 2), title, "white", font, anchor="lm")
    return picture


def draw_panel(
    photo: np.ndarray, side: str, result: Result, height: int, font: ImageFont.FreeTypeFont | ImageFont.ImageFont
) -> Image.Image:
    scale = height / len(photo)
    panel = Image.fromarray(resize(photo, (max(1, round(size_of(photo)[0] * scale)), height)))
    pen = ImageDraw.Draw(panel)
    for (number, change), color in zip(enumerate(result["changes"], 1), cycle(COLORS)):
        box = change["box_before"] if side == "before" else change["box_after"]
        left, top, right, bottom = (box[key] * scale for key in BOX_KEYS)
        pen.rectangle((left, top, right, bottom), outline=color, width=max(2, height // 180))
        # Words would hide a crowded picture.
        label = f" {number} {change['kind']} " if change["kind"] and len(result["changes"]) <= 6 else f" {number} "
        width, line = pen.textlength(label, font), pen.textbbox((0, 0), "g", font)[3] + 2
        x, y = max(0, min(left, panel.width - width)), top - line if top >= line else min(bottom, height - line)
        pen.rectangle((x, y, x + width, y + line), color)
        pen.text((x, y), label, "black", font)
    return panel
