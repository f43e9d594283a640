"""One pair that has been through the model, what a visitor has done to it, and the pictures and files made of it."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..data.rows import Row
from ..drawing import Mark, draw, draw_panel, marks_of
from ..geometry import bounds, box_corners, visible_box
from ..io.images import load_image, load_reduced
from ..pipeline import ChangeCorrespondencePipeline
from ..reports.pictures import PairPictures
from ..result import Result

SHOWN_SIDE = 640
BROWSER_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".avif")


class Comparison:
    """It keeps the model's output, so that another threshold or ignored area needs no second run."""

    def __init__(
        self,
        pipe: ChangeCorrespondencePipeline,
        paths: Sequence[str],
        min_size: float | None,
        ignored: list[np.ndarray],
    ) -> None:
        self.paths, self.min_size = paths, min_size or None
        self.analysis = pipe.analyse(tuple(paths), min_size=self.min_size)
        self.analysis.inputs.clear()  # the frames are large, and a visitor's comparison is kept for an hour
        self.ignored = ignored  # boxes on the before photo
        self.is_outdated = False
        self.missed: list[tuple[str, np.ndarray]] = []  # a kind, and a box on the after photo
        self.corner: np.ndarray | None = None  # of the box that is being marked, in shown pixels
        self.scratch = TemporaryDirectory(prefix="change-correspondence-")  # it goes when this object does

    def outdated(self) -> Comparison:
        """It is no longer shown, but still knows the ignored areas."""
        self.is_outdated = True
        return self

    def conclude(self, threshold: float) -> None:
        self.threshold = threshold
        ignore = {"ignore": self.ignored} if self.ignored else {}
        self.result: Result = self.analysis.result(threshold=threshold, **ignore)
        self.pictures = PairPictures(self.paths, self.result, SHOWN_SIDE)

    def box_from_click(self, side: int, point: Sequence[int]) -> np.ndarray | None:
        """Every second click completes a box, in the photo's full pixels."""
        corner, self.corner = self.corner, np.array(point, float) if self.corner is None else None
        if corner is None or np.abs(corner - point).min() < 3:
            return None
        size = self.pictures.sizes[side]
        return visible_box(
            (bounds(np.array([corner, point])) * size[1] / self.pictures.shown_size(side)[1]).round(), size
        )

    def to_mark(self, side: int) -> str:
        """A photo to click on, with all that is in effect."""
        marks = marks_of(self.result, with_words=False)
        marks += [Mark(np.array([[np.nan] * 4, box]), f"missed: {kind}", "#ffffff") for kind, box in self.missed]
        panel = draw_panel(
            self.pictures.photos[side], self.pictures.sizes[side], side, marks, self.pictures.shown_size(side)[1]
        )
        if self.corner is not None:
            ImageDraw.Draw(panel).circle(self.corner.tolist(), 7, "#ff3b30", "white", 2)
        return self.saved(panel, f"to_mark_{side}.jpg")

    def slider_views(self) -> list[str]:
        is_aligned = self.result["alignment"]["matrix"] is not None
        before, after = map(Image.fromarray, self.pictures.aligned())
        style = {"font": ImageFont.load_default(before.width // 22), "stroke_width": 3, "stroke_fill": "black"}
        ImageDraw.Draw(before).text((10, 10), "Before", "white", **style)  # type: ignore[arg-type]
        words = "After" if is_aligned else "After, not lined up"
        ImageDraw.Draw(after).text((after.width - 10, 10), words, "white", anchor="ra", **style)  # type: ignore[arg-type]
        return [self.saved(before, "before.jpg"), self.saved(after, "after.jpg")]

    def downloads(self) -> tuple[str, str]:
        """The result with its settings as a JSON file, and as a picture."""
        ignore = [box.astype(int).tolist() for box in self.ignored]
        settings = {"threshold": self.threshold, "min_size": self.min_size, "ignore": ignore}
        (path := Path(self.scratch.name, "changes.json")).write_text(
            json.dumps({**self.result, "settings": settings}, indent=2)
        )
        return str(path), self.saved(draw(self.paths[0], self.paths[1], self.result), "changes.jpg")

    def corrected(self, right: Sequence[int]) -> Row:
        """The pair as a labelled row: the findings whose numbers are `right`, and those that were missed."""
        changes = [self.result["changes"][row] for x in self.pictures.findings if x.number in right for row in x.rows]
        changes = [change for index, change in enumerate(changes) if change not in changes[:index]]
        labels: list[Row] = [
            {
                "kind": x["kind"],
                "box_before": list(x["box_before"].values()),
                "box_after": list(x["box_after"].values()),
            }
            for x in changes
        ]
        for kind, box in self.missed:
            carried = bounds(self.analysis.prediction.in_before(box_corners(box)[None])[0])
            box_before = visible_box(carried, self.pictures.sizes[0])
            labels.append({"kind": kind, "box_before": box_before.tolist(), "box_after": box.tolist()})
        before, after = map(Path, self.paths)
        ignore = [box.tolist() for box in self.ignored]
        return {"before": before, "after": after, "id": after.name, "changes": labels, "ignore_before": ignore}

    def saved(self, picture: Image.Image, name: str) -> str:
        picture.save(path := Path(self.scratch.name, name), quality=90)
        return str(path)


def displayable(path: str) -> str | None:
    """Checks an upload. If browsers cannot show its format, gives the path of a PNG with the same pixels."""
    if Path(path).suffix.lower() in BROWSER_SUFFIXES:
        load_reduced(path, 1)
        return None
    Image.fromarray(load_image(path)).save(copy := f"{path}.png", compress_level=1)
    return copy
