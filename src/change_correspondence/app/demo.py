"""The browser demo."""

import json
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from ..drawing import draw
from ..pipeline import ChangeCorrespondencePipeline
from .comparison import Comparison
from .pages import template

EXAMPLES = Path(__file__).parents[1] / "examples"
KEPT_SECONDS = 3600  # photos and results are deleted after this
MAX_FILE_SIZE = "300mb"
INTRODUCTION = """# What changed?
Give two photos of a place, even from another viewpoint or in other light.
See what was added, removed or replaced."""


def build_demo(pipe: ChangeCorrespondencePipeline) -> gr.Blocks:
    with gr.Blocks(title="What changed?", analytics_enabled=False, delete_cache=(600, KEPT_SECONDS)) as demo:
        comparison = gr.State(time_to_live=KEPT_SECONDS)
        gr.Markdown(INTRODUCTION)
        with gr.Row():
            photos = [
                gr.Image(
                    label=name, type="filepath", image_mode=None, sources=["upload"], height=260, elem_id=name.lower()
                )
                for name in ("Before", "After")
            ]
        with gr.Row(equal_height=True):
            threshold = gr.Slider(0.05, 1, pipe.threshold, step=0.01, label="Threshold", elem_id="threshold", scale=2)
            min_size = gr.Number(label="Smallest change in pixels", placeholder="automatic", elem_id="min-size")
        button = gr.Button("Compare", variant="primary")
        verdict = gr.HTML(elem_id="verdict", padding=False)
        with gr.Column(visible=False) as findings:
            with gr.Tabs():
                with gr.Tab("Side by side"):
                    picture = gr.Image(show_label=False, interactive=False, format="jpeg", buttons=["fullscreen"])
                with gr.Tab("Slider"):
                    slider = gr.ImageSlider(show_label=False, interactive=False, format="jpeg", buttons=["fullscreen"])
                with gr.Tab("Ignore an area"):
                    canvas = gr.ImageEditor(
                        label="Paint over what should not count",
                        sources=(),
                        transforms=(),
                        layers=False,
                        brush=gr.Brush(colors=["#ff3b30"], color_mode="fixed"),
                        buttons=[],
                        height=480,
                        elem_id="canvas",
                    )
                    apply = gr.Button("Ignore the painted area")
                with gr.Tab("JSON"):
                    data = gr.JSON(show_label=False)
            table = gr.HTML(elem_id="changes", padding=False)
            with gr.Row():
                downloads = [gr.DownloadButton("Download JSON"), gr.DownloadButton("Download picture")]
        shown: list[Any] = [verdict, findings, picture, data, table, *downloads]

        def compare(before: str | None, after: str | None, level: float, smallest: float | None) -> dict:
            """Find the changes between two photos."""
            if not before or not after:
                return failure("Two photos are needed: one from before and one from after.") | {comparison: None}
            try:
                made = Comparison(pipe, (before, after), smallest)
            except ValueError as error:
                message = str(error).replace(before, Path(before).name).replace(after, Path(after).name)
                return failure(message) | {comparison: None}
            updates = show(made, level)
            views = made.aligned_views(updates[data])
            blank = {"background": views[0], "layers": [], "composite": views[0]}
            return updates | {comparison: made, slider: views, canvas: blank}

        def show(made: Comparison | None, level: float) -> Any:
            if made is None:
                return failure("Press Compare to see the changes.")
            result = made.result(level)
            drawing = draw(made.paths[0], made.paths[1], result)
            files = made.download("changes.json"), made.download("changes.jpg")
            files[0].write_text(json.dumps(result, indent=2))
            drawing.save(files[1], quality=92)
            names, changes = [Path(path).name for path in made.paths], result["changes"]
            rows = template("changes.html").module.changes_table(changes, made.crops(result))  # type: ignore[attr-defined]
            return dict(zip(downloads, map(str, files), strict=True)) | {
                verdict: template("verdict.html").render(result=result, names=names),
                findings: gr.Column(visible=True),
                picture: str(files[1]),
                data: result,
                table: str(rows) if changes else "",
            }

        def ignore(made: Comparison | None, level: float, painting: dict | None) -> Any:
            if made is not None:
                strokes = [layer[..., 3] > 0 for layer in painting["layers"]] if painting else []
                made.painted = np.any(strokes, 0) if strokes else None
            return show(made, level)

        def failure(message: str) -> dict:
            page = template("verdict.html").render(result={"verdict": "error", "reason": message}, names=None)
            return {verdict: page, findings: gr.Column(visible=False), data: None}

        inputs, outputs = [*photos, threshold, min_size], [*shown, comparison, slider, canvas]
        quiet: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
        button.click(compare, inputs, outputs, api_name="compare", show_progress_on=[verdict])
        threshold.change(
            lambda made, level: show(made, level) if made else gr.skip(),
            [comparison, threshold],
            shown,
            trigger_mode="always_last",
            **quiet,
        )
        apply.click(ignore, [comparison, threshold, canvas], shown, **quiet)
        # A result never stays beside photos that it is not about.
        forget = lambda: {verdict: "", findings: gr.Column(visible=False), comparison: None}  # noqa: E731
        gr.on([photo.input for photo in photos], forget, None, [verdict, findings, comparison], **quiet)
        pairs = [("before", "after"), ("before", "before"), ("after", "unrelated")]
        examples = gr.Examples(
            [[str(EXAMPLES / f"{name}.jpg") for name in pair] for pair in pairs],
            photos,
            cache_examples=False,
            example_labels=["Three changes", "No change", "Two different places"],
            api_visibility="private",
        )
        examples.load_input_event.then(compare, inputs, outputs, **quiet)
    return demo


def launch(pipe: ChangeCorrespondencePipeline, **options: Any) -> gr.Blocks:
    """`options` are those of Gradio's `launch`."""
    demo = build_demo(pipe)
    style = template("style.css").render() + ".gradio-container { max-width: 1100px !important; margin: auto; }"
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # no fonts from the web
    settings: dict[str, Any] = {"share": False, "ssr_mode": False, "footer_links": [], "max_file_size": MAX_FILE_SIZE}
    demo.launch(css=style, theme=theme, allowed_paths=[str(EXAMPLES)], **settings | options)
    return demo
