"""The tabs that take two visits or a video, and offer a report."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from ..io.video import length_of
from ..jobs.comparing import compare_with
from ..jobs.report import REPORT_FILE, SPREADSHEET_FILE
from ..jobs.watching import watch_into
from ..pipeline import ChangeCorrespondencePipeline
from ..reports.pages import template
from .shared import IN_TURN, KEPT_SECONDS, UNLISTED, in_plain_words, notice

MOST_PHOTOS = 500  # a visit; the command takes any number
MOST_VIDEO_SECONDS = 600


def add_visits_tab(pipe: ChangeCorrespondencePipeline) -> None:
    def compare(folder: Path, first: list[str] | None, second: list[str] | None, title: str) -> None:
        if not first or not second or max(len(first), len(second)) > MOST_PHOTOS:
            raise ValueError(f"Give the photos of both visits, at most {MOST_PHOTOS} of each.")
        before, after = gathered(first, folder / "first"), gathered(second, folder / "second")
        compare_with(pipe, before, after, folder / "job", title=title.strip() or None)

    gr.Markdown("Give all the photos of each visit. They are paired by what they show, whatever their names.")
    with gr.Row():
        visits = [
            gr.File(label=f"{name} visit", file_count="multiple", height=200, elem_id=name.lower())
            for name in ("First", "Second")
        ]
    add_report(compare, [*visits, gr.Textbox(label="Title of the report")], "Make the report")


def add_video_tab(pipe: ChangeCorrespondencePipeline) -> None:
    def watch(folder: Path, video: str | None, hold: float) -> None:
        if not video:
            raise ValueError("Give a video.")
        if (length_of(video) or 0) > MOST_VIDEO_SECONDS:
            raise ValueError(f"This page takes videos of up to {MOST_VIDEO_SECONDS // 60} minutes.")
        watch_into(pipe, video, folder / "job", hold)

    gr.Markdown(
        "Give a video from a camera that stands still. You get one event when a thing comes, and one when it goes."
    )
    video = gr.File(label="Video", height=200, elem_id="video")
    add_report(watch, [video, gr.Slider(1, 30, 5, step=1, label="Seconds that a change must last")], "Watch")


def add_report(work: Callable[..., None], inputs: list[Any], action: str) -> None:
    """A button that does the `work` in a new folder, and then the report that it wrote to `job` there."""

    def run(*values: Any) -> list[Any]:
        scratch, problem = TemporaryDirectory(prefix="change-correspondence-"), ""
        try:
            work(Path(scratch.name), *values)
        except ValueError as error:
            problem = notice(in_plain_words(error, *(value for value in values if isinstance(value, str))))
        report, spreadsheet = (Path(scratch.name, "job", name) for name in (REPORT_FILE, SPREADSHEET_FILE))
        if not report.exists():
            return without_report(problem)
        page = template("framed.html").render(page=report.read_text("utf-8"))
        return [
            problem + page,
            *(gr.DownloadButton(value=path, visible=True) for path in (report, spreadsheet)),
            scratch,
        ]

    start = gr.Button(action, variant="primary")
    with gr.Row():
        downloads = [gr.DownloadButton(f"Download the {name}", visible=False) for name in ("report", "spreadsheet")]
    shown = gr.HTML(min_height=60)
    outputs: list[Any] = [shown, *downloads, gr.State(time_to_live=KEPT_SECONDS)]
    start.click(run, inputs, outputs, api_visibility="private", show_progress_on=shown, **IN_TURN)
    gr.on([each.change for each in inputs], without_report, None, outputs, **UNLISTED)


def without_report(words: str = "") -> list[Any]:
    return [words, gr.DownloadButton(visible=False), gr.DownloadButton(visible=False), None]


def gathered(uploads: list[str], folder: Path) -> Path:
    """Gradio keeps each upload in a folder of its own, so two of them may have one name."""
    folder.mkdir()
    for number, upload in enumerate(map(Path, uploads), 1):
        target = folder / upload.name
        shutil.copyfile(upload, target.with_stem(f"{target.stem} ({number})") if target.exists() else target)
    return folder
