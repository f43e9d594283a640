"""The browser demo: its layout, and which action fills which part."""

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from ..io.images import ImageError
from ..pipeline import ChangeCorrespondencePipeline
from ..reports.pages import template
from .comparison import Comparison, displayable

EXAMPLES = Path(__file__).parents[1] / "examples"
EXAMPLE_PAIRS = {
    "Three changes": ("before.jpg", "after.jpg"),
    "No change": ("before.jpg", "before.jpg"),
    "Two different places": ("after.jpg", "unrelated.jpg"),
}
KEPT_SECONDS = 3600  # photos and results are deleted after this
MAX_FILE_SIZE = "300mb"
INTRODUCTION = """# What changed?
Give two photos of a place, even from another viewpoint or in other light.
See what was added, removed or replaced."""
IN_TURN: dict[str, Any] = {"concurrency_id": "all"}  # so that a slow earlier action cannot undo a later one
UNLISTED: dict[str, Any] = IN_TURN | {"api_visibility": "private", "show_progress": "hidden"}
Updates = dict[Any, Any]


class Page:
    """Make it inside `gr.Blocks`."""

    def __init__(self, pipe: ChangeCorrespondencePipeline) -> None:
        self.pipe, self.comparison = pipe, gr.State(time_to_live=KEPT_SECONDS)
        gr.Markdown(INTRODUCTION)
        with gr.Row():
            self.photos = [photo_upload("Before"), photo_upload("After")]
        self.examples = gr.Examples(
            [[str(EXAMPLES / name) for name in pair] for pair in EXAMPLE_PAIRS.values()],
            self.photos,
            cache_examples=False,
            example_labels=list(EXAMPLE_PAIRS),
            api_visibility="private",
        )
        with gr.Row():
            self.threshold = gr.Slider(0.05, 1, pipe.threshold, step=0.01, label="Threshold", elem_id="threshold")
            self.min_size = gr.Number(0, label="Smallest change in pixels (0 is automatic)", min_width=220)
        self.start = gr.Button("Compare", variant="primary")
        self.verdict = gr.HTML(elem_id="verdict")
        with gr.Column(visible=False, min_width=0) as self.findings:
            self.add_findings()
        self.connect()

    def add_findings(self) -> None:
        plain: dict[str, Any] = {"show_label": False, "interactive": False, "format": "jpeg", "buttons": ["fullscreen"]}
        with gr.Tabs():
            with gr.Tab("Side by side"):
                self.picture = gr.Image(**plain)
            with gr.Tab("Slider"):
                self.slider = gr.ImageSlider(**plain)
            with gr.Tab("Ignore an area"):
                self.canvas = gr.ImageEditor(
                    label="Paint over what should not count",
                    sources=(),
                    transforms=(),
                    layers=False,
                    brush=gr.Brush(default_size=30, colors=["#ff3b30"], color_mode="fixed"),
                    buttons=[],
                    height=480,
                    elem_id="canvas",
                )
                self.apply = gr.Button("Ignore the painted area")
            with gr.Tab("JSON"):
                self.data = gr.JSON(show_label=False)
        self.table = gr.HTML(elem_id="changes")
        with gr.Row():
            self.downloads = [gr.DownloadButton(f"Download {name}", min_width=200) for name in ("JSON", "picture")]

    def connect(self) -> None:
        shown: list[Any] = [self.verdict, self.findings, self.picture, self.data, self.table, *self.downloads]
        inputs: list[Any] = [*self.photos, self.threshold, self.min_size]
        outputs = [*shown, self.comparison, self.slider, self.canvas]
        self.start.click(self.compare, inputs, outputs, api_name="compare", show_progress_on=self.verdict, **IN_TURN)
        self.examples.load_input_event.then(self.compare, inputs, outputs, **UNLISTED)
        current: list[Any] = [self.comparison, self.threshold]
        self.threshold.change(self.show, current, shown, trigger_mode="always_last", **UNLISTED)
        self.apply.click(self.ignore, [*current, self.canvas], shown, **UNLISTED)
        for photo in self.photos:
            gr.on([photo.upload, photo.clear], partial(self.receive, photo), photo, [*outputs, photo], **UNLISTED)

    def receive(self, photo: gr.Image, path: str | None) -> Updates:
        """A result never stays beside photos that it is not about."""
        try:
            copy = displayable(path) if path else None
        except ImageError as error:
            return self.without_result(by_name(error, path)) | {photo: None}
        return self.without_result(None) | ({photo: copy} if copy else {})

    def compare(self, before: str | None, after: str | None, threshold: float, min_size: float | None) -> Updates:
        """Find the changes between two photos."""
        if not before or not after:
            return self.without_result("Two photos are needed: one from before and one from after.")
        try:
            comparison = Comparison(self.pipe, (before, after), min_size)
        except ValueError as error:
            return self.without_result(by_name(error, before, after))
        views = comparison.aligned_views()
        paths = [comparison.saved(view, f"view_{index}.jpg") for index, view in enumerate(views)]
        canvas = {"background": paths[0], "layers": [], "composite": paths[0]}
        return self.show(comparison, threshold) | {self.comparison: comparison, self.slider: paths, self.canvas: canvas}

    def ignore(self, comparison: Comparison | None, threshold: float, painting: dict | None) -> Updates:
        if comparison is not None:
            strokes = [layer[..., 3] > 0 for layer in painting["layers"]] if painting else []
            comparison.painted = np.any(strokes, 0) if strokes else None
        return self.show(comparison, threshold)

    def show(self, comparison: Comparison | None, threshold: float) -> Updates:
        if comparison is None:
            return {self.findings: gr.Column(visible=False)}
        result = comparison.result(threshold)
        files, names = comparison.downloads(result), [Path(path).name for path in comparison.paths]
        macros: Any = template("changes.html").module
        return dict(zip(self.downloads, files, strict=True)) | {
            self.verdict: template("verdict.html").render(result=result, names=names),
            self.findings: gr.Column(visible=True),
            self.picture: files[1],
            self.data: result,
            self.table: str(macros.changes_table(result["changes"], comparison.crops(result)))
            * bool(result["changes"]),
        }

    def without_result(self, problem: str | None) -> Updates:
        notice = template("verdict.html").render(result={"verdict": "error", "reason": problem}, names=None)
        hidden = {self.findings: gr.Column(visible=False), self.data: None, self.comparison: None}
        return hidden | {self.verdict: notice if problem else ""}


def photo_upload(label: str) -> gr.Image:
    upload = gr.Image(
        label=label, type="filepath", sources=["upload"], height=240, min_width=260, elem_id=label.lower()
    )
    # Gradio would open and convert the file itself, and say only "Error" about a bad one.
    upload.preprocess = lambda payload: payload and payload.path  # type: ignore[method-assign,assignment,return-value]
    return upload


def by_name(error: Exception, *paths: str | None) -> str:
    """The message without the server's folders."""
    message = str(error)
    for path in filter(None, paths):
        message = message.replace(path, Path(path).name)
    return message


def launch(pipe: ChangeCorrespondencePipeline, **options: Any) -> gr.Blocks:
    """`options` are those of Gradio's `launch`."""
    with gr.Blocks(title="What changed?", analytics_enabled=False, delete_cache=(600, KEPT_SECONDS)) as demo:
        Page(pipe)
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # no fonts from the web
    settings: dict[str, Any] = {"share": False, "ssr_mode": False, "footer_links": [], "max_file_size": MAX_FILE_SIZE}
    demo.launch(css=template("demo.css").render(), theme=theme, **settings | options)
    return demo
