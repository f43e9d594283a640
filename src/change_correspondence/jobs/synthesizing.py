"""Makes a dataset of labelled pairs from single photos, with its card and a preview."""

import os
from pathlib import Path

from ..data.synthesis.dataset import Recipe, Synthesis
from ..hub.cards import CARD_FILE, write_dataset_card
from ..io.files import begin_or_resume
from ..reports.preview import write_preview

PREVIEW_FILE = "preview.jpg"
MOST_WORKERS = 16


def synthesize(
    photos: Path,
    output: Path,
    recipe: Recipe,
    lama: Path | None = None,
    part: tuple[int, int] = (1, 1),
    workers: int | None = None,
) -> None:
    """Write what `output` still lacks. `part=(2, 8)` is the share of the second of eight machines."""
    if output.resolve().is_relative_to(photos.resolve()):
        raise ValueError(f"{output} lies inside {photos}, where its preview would be taken for a photo")
    if workers is None:
        cores = os.process_cpu_count() or 1
        workers = 0 if lama or cores == 1 else min(cores, MOST_WORKERS)  # LaMa uses every core by itself
    synthesis = Synthesis(photos, recipe, lama)
    examples = synthesis.examples()  # first, so that unusable photos or weights leave no folder behind
    begin_or_resume(output, synthesis.facts)
    if not (output / CARD_FILE).exists():
        write_preview(examples, output / PREVIEW_FILE)
        write_dataset_card(output, synthesis.counts, synthesis.facts)
    synthesis.write(output, part, workers)
