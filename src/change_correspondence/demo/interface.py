"""The browser demo."""

from typing import Any

import gradio as gr

from ..examples import EXAMPLES
from ..pipeline import ChangeCorrespondencePipeline
from ..reports.pages import template
from .job_tabs import add_video_tab, add_visits_tab
from .pair_tab import PairTab
from .shared import KEPT_SECONDS

MAX_FILE_SIZE = "300mb"
INTRODUCTION = """# What changed?
See what was added, removed, replaced or moved, even from another viewpoint or in other light."""


def launch(pipe: ChangeCorrespondencePipeline, **options: Any) -> gr.Blocks:
    """`options` are those of Gradio's `launch`."""
    with gr.Blocks(title="What changed?", analytics_enabled=False, delete_cache=(600, KEPT_SECONDS)) as demo:
        gr.Markdown(INTRODUCTION)
        with gr.Tab("Two photos"):
            PairTab(pipe)
        with gr.Tab("Two visits"):
            add_visits_tab(pipe)
        with gr.Tab("Video"):
            add_video_tab(pipe)
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # no fonts from the web
    settings: dict[str, Any] = {"share": False, "ssr_mode": False, "footer_links": [], "max_file_size": MAX_FILE_SIZE}
    demo.launch(css=template("demo.css").render(), theme=theme, allowed_paths=[str(EXAMPLES)], **settings | options)
    return demo
