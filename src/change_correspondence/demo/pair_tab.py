"""The tab that compares two photos: its layout, and which action fills which part."""

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from ..examples import EXAMPLES
from ..io.images import ImageError
from ..pipeline import ChangeCorrespondencePipeline
from ..reports.pages import template
from ..reports.words import counted, details, headline
from .comparison import Comparison, displayable
from .kept_pairs import KeptPairs
from .shared import IN_TURN, KEPT_SECONDS, UNLISTED, Updates, in_plain_words, notice

EXAMPLE_PAIRS = {
    "Three changes": ("before.jpg", "after.jpg"),
    "No change": ("before.jpg", "before.jpg"),
    "Two different places": ("after.jpg", "unrelated.jpg"),
}
PLAIN: dict[str, Any] = {"show_label": False, "interactive": False, "format": "jpeg", "buttons": []}
# On a phone the verdict lies below the screen. One that is above it stays there, as the visitor is marking a photo.
SCROLL_TO_VERDICT = """() => setTimeout(() => {
    const verdict = document.getElementById("verdict");
    if (verdict.innerText.trim() && verdict.getBoundingClientRect().bottom > innerHeight) {
        verdict.scrollIntoView({block: "center", behavior: "smooth"});
    }
}, 100)"""
LOWEST_THRESHOLD = 0.05


class PairTab:
    """Make it inside `gr.Blocks`."""

    def __init__(self, pipe: ChangeCorrespondencePipeline) -> None:
        self.pipe = pipe
        self.comparison, self.kept = gr.State(time_to_live=KEPT_SECONDS), gr.State(time_to_live=KEPT_SECONDS)
        with gr.Row():
            self.photos = [photo_upload("Before"), photo_upload("After")]
        with gr.Row():
            self.examples = [gr.Button(f"Example: {name}", size="sm", min_width=100) for name in EXAMPLE_PAIRS]
        with gr.Row():
            self.threshold = gr.Slider(
                0, 1, pipe.threshold, step=0.01, label="Threshold", info="Lower finds more", elem_id="threshold"
            )
            self.min_size = gr.Number(0, label="Smallest change in pixels", info="0 is automatic", min_width=220)
        self.start = gr.Button("Compare", variant="primary")
        self.verdict = gr.HTML(elem_id="verdict")
        with gr.Column(visible=False, min_width=0) as self.findings:
            self.add_findings()
        self.connect()

    def add_findings(self) -> None:
        with gr.Tabs():
            with gr.Tab("Side by side"):
                self.picture = gr.Image(**PLAIN, elem_id="picture")
                self.table = gr.HTML(elem_id="changes")
            with gr.Tab("Slider"):
                self.slider = gr.ImageSlider(**PLAIN)
            with gr.Tab("Ignore"):
                gr.Markdown("Click two opposite corners of an area that should not count.")
                self.to_ignore = gr.Image(**PLAIN, elem_id="to-ignore")
                self.undo_ignore = gr.Button("Undo the last area")
            with gr.Tab("Correct"):
                self.add_corrections()
            with gr.Tab("JSON"):
                self.data = gr.JSON(show_label=False)
        with gr.Row():
            self.downloads = [gr.DownloadButton(f"Download {name}", min_width=200) for name in ("JSON", "picture")]

    def add_corrections(self) -> None:
        self.right = gr.CheckboxGroup(label="Untick the changes that are wrong", elem_id="right")
        kinds = ["added", "removed", "replaced"]
        self.kind = gr.Radio(kinds, value="added", label="For a missed change, click two opposite corners. It was")
        self.to_correct = gr.Image(**PLAIN, elem_id="to-correct")
        with gr.Row():
            self.undo_missed = gr.Button("Undo the last missed change")
            self.keep_pair = gr.Button("Keep this pair", variant="primary")
        self.dataset = gr.DownloadButton(visible=False, elem_id="dataset")

    def connect(self) -> None:
        # Programs that call /compare read the first outputs by position.
        shown: list[Any] = [self.verdict, self.findings, self.picture, self.data, self.table, *self.downloads]
        shown += [self.comparison, self.slider, self.to_ignore, self.to_correct, self.right]
        settings: list[Any] = [self.threshold, self.min_size]
        inputs: list[Any] = [*self.photos, *settings, self.comparison]
        self.start.click(self.compare, inputs, shown, api_name="compare", show_progress_on=self.verdict, **IN_TURN)
        self.verdict.change(None, js=SCROLL_TO_VERDICT, api_visibility="private")
        self.min_size.submit(self.compare, inputs, shown, **UNLISTED)
        self.min_size.input(self.outdate, self.comparison, shown, **UNLISTED)
        for button, names in zip(self.examples, EXAMPLE_PAIRS.values(), strict=True):
            button.click(partial(self.example, names), settings, [*shown, *self.photos], **UNLISTED)
        for photo in self.photos:
            gr.on([photo.upload, photo.clear], partial(self.receive, photo), photo, [*shown, photo], **UNLISTED)

        current: list[Any] = [self.comparison, self.threshold]
        only_the_last: dict[str, Any] = UNLISTED | {"trigger_mode": "always_last"}
        self.threshold.change(self.show, current, shown, **only_the_last)
        self.to_ignore.select(self.ignore, current, shown, **UNLISTED)
        self.undo_ignore.click(self.unignore, current, shown, **UNLISTED)
        self.to_correct.select(self.mark_missed, [self.comparison, self.kind], self.to_correct, **UNLISTED)
        self.undo_missed.click(self.unmark_missed, self.comparison, self.to_correct, **UNLISTED)
        self.keep_pair.click(self.keep, [self.comparison, self.right, self.kept], [self.kept, self.dataset], **UNLISTED)

    def receive(self, photo: gr.Image, path: str | None) -> Updates:
        """A result never stays beside photos that it is not about."""
        try:
            copy = displayable(path) if path else None
        except ImageError as error:
            return self.without_result(notice(in_plain_words(error, path))) | {photo: None}
        return self.without_result("") | ({photo: copy} if copy else {})

    def outdate(self, comparison: Comparison | None) -> Updates:
        words = notice("Press Compare to use the new size.", "note") if comparison else ""
        return self.without_result(words) | {self.comparison: comparison and comparison.outdated()}

    def example(self, names: tuple[str, str], threshold: float, min_size: float | None) -> Updates:
        before, after = (str(EXAMPLES / name) for name in names)
        return self.compare(before, after, threshold, min_size, None) | dict(
            zip(self.photos, (before, after), strict=True)
        )

    def compare(
        self,
        before: str | None,
        after: str | None,
        threshold: float,
        min_size: float | None,
        earlier: Comparison | None,
    ) -> Updates:
        """Find the changes between two photos."""
        if not before or not after:
            return self.without_result(notice("Two photos are needed: one from before and one from after."))
        try:
            # A new photo ends the earlier comparison, so these areas were marked on the same one.
            comparison = Comparison(self.pipe, (before, after), min_size, earlier.ignored if earlier else [])
        except ValueError as error:
            return self.without_result(notice(in_plain_words(error, before, after)))
        return self.show(comparison, threshold) | {self.comparison: comparison, self.slider: comparison.slider_views()}

    def ignore(self, comparison: Comparison | None, threshold: float, click: gr.SelectData) -> Updates:
        if comparison and (box := comparison.box_from_click(0, click.index)) is not None:
            comparison.ignored.append(box)
        return self.show(comparison, threshold)

    def unignore(self, comparison: Comparison | None, threshold: float) -> Updates:
        if comparison:
            comparison.ignored, comparison.corner = comparison.ignored[:-1], None
        return self.show(comparison, threshold)

    def mark_missed(self, comparison: Comparison | None, kind: str, click: gr.SelectData) -> str | None:
        if comparison and (box := comparison.box_from_click(1, click.index)) is not None:
            comparison.missed.append((kind, box))
        return comparison.to_mark(1) if comparison else None

    def unmark_missed(self, comparison: Comparison | None) -> str | None:
        if comparison:
            comparison.missed, comparison.corner = comparison.missed[:-1], None
        return comparison.to_mark(1) if comparison else None

    def keep(self, comparison: Comparison | None, right: list[int], kept: KeptPairs | None) -> tuple[KeptPairs, Any]:
        if comparison is None or (comparison.result["verdict"] == "not_comparable" and not comparison.missed):
            raise gr.Error(
                "These photos were not compared, so they cannot be kept as unchanged.", print_exception=False
            )
        kept = kept or KeptPairs()
        kept.add(comparison.corrected(right))
        return kept, gr.DownloadButton(f"Download {counted(len(kept), 'kept pair')}", kept.as_zip(), visible=True)

    def show(self, comparison: Comparison | None, threshold: float | None) -> Updates:
        if comparison is None or comparison.is_outdated or threshold is None:
            return {self.verdict: gr.skip()}
        comparison.conclude(min(1, max(LOWEST_THRESHOLD, threshold)))
        result, pictures, files = comparison.result, comparison.pictures, comparison.downloads()
        macros: Any = template("changes.html").module
        overviews = macros.overviews(pictures.overviews(), (None, None))
        choices = [(f"{finding.number} {finding.words}", finding.number) for finding in pictures.findings]
        lines, names = [headline(result), *details(result)], [Path(path).name for path in comparison.paths]
        return dict(zip(self.downloads, files, strict=True)) | {
            self.verdict: template("verdict.html").render(kind=result["verdict"], lines=lines, names=names),
            self.findings: gr.Column(visible=True),
            self.picture: files[1],
            self.data: result,
            self.table: str(overviews + macros.close_ups(pictures.close_ups(), len(pictures.findings))),
            self.to_ignore: comparison.to_mark(0),
            self.to_correct: comparison.to_mark(1),
            self.right: gr.CheckboxGroup(choices, value=[number for _, number in choices]),
        }

    def without_result(self, words: str) -> Updates:
        return {self.findings: gr.Column(visible=False), self.data: None, self.comparison: None, self.verdict: words}


def photo_upload(label: str) -> gr.Image:
    upload = gr.Image(
        label=label, type="filepath", sources=["upload"], height=240, min_width=150, elem_id=label.lower()
    )
    # Gradio would open and convert the file itself, and say only "Error" about a bad one.
    upload.preprocess = lambda payload: payload and payload.path  # type: ignore[method-assign,assignment,return-value]
    return upload
