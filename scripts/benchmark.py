"""Time every interface beside the OpenCV recipe and the paper's pipeline, and print a Markdown table.

The photos are mosaics of scikit-image's, with grain, so that large ones have as much detail to decode as real ones.
"""

import argparse
import contextlib
import csv
import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import peers
import torch
from gradio_client import Client, handle_file
from make_example import camera_move, with_disc
from PIL import Image
from skimage import data
from transformers import AutoModel
from transformers.utils import logging

from change_correspondence import DEFAULT_CHECKPOINT, ChangeCorrespondencePipeline
from change_correspondence.demo.interface import launch
from change_correspondence.geometry import warp
from change_correspondence.io.images import load_image, load_reduced
from change_correspondence.training.state import STATE_FILE, read_state
from change_correspondence_cli import main as run_command

SIZES = {"320x240": (320, 240), "640x480": (640, 480), "1080p": (1920, 1080), "12 MP": (4000, 3000)}
COMMAND = sys.executable, "-m", "change_correspondence_cli"
FROM_PYTHON = (
    "import sys, change_correspondence, transformers;"
    "transformers.pipeline('change-correspondence')(tuple(sys.argv[1:]))"
)
SYNTHETIC_PAIRS, TRAINING_STEPS = 200, 30
Row = tuple[str, float]


class Photos:
    """A reference, and later photos from a still camera and from one that moved."""

    def __init__(self, folder: Path, size: tuple[int, int], count: int) -> None:
        self.folder, self.count = folder, count
        rng, (width, height) = np.random.default_rng(0), size
        tiles = [cv2.resize(load(), (512, 384)) for load in (data.coffee, data.chelsea, data.astronaut, data.rocket)]
        scene = cv2.resize(np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]), size, interpolation=cv2.INTER_AREA)
        grain = rng.normal(0, 4, (height, width, 1)).repeat(3, -1).astype(np.int16)

        def save(name: str, index: int, pixels: np.ndarray) -> str:
            (folder / name).mkdir(parents=True, exist_ok=True)
            noisy = cv2.add(pixels, np.roll(grain, rng.integers(height), 0), dtype=cv2.CV_8U)
            Image.fromarray(noisy).save(path := folder / name / f"{index}.jpg", quality=90)
            return str(path)

        self.still, self.moved, self.boxes = [], [], []
        for index in range(count):
            (x, y), radius = (rng.uniform(0.25, 0.75, 2) * size).astype(int).tolist(), height // 14
            before, after = save("before", index, scene), with_disc(scene, "badge", (x, y), radius)
            move = camera_move(scene, rng.uniform(-15, 15), rng.uniform(0.9, 1.2))
            self.still.append((before, save("still", index, after)))
            self.moved.append((before, save("moved", index, warp(after, move, size, cv2.BORDER_REFLECT))))
            self.boxes.append([x - radius, y - radius, x + radius, y + radius])


def milliseconds(action: Callable[[], object], count: int = 1, repeats: int = 3) -> float:
    """The median, for each of the `count` things that `action` does."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return float(np.median(times)) * 1000 / count


def each(function: Callable, pairs: list, repeats: int = 3) -> float:
    return milliseconds(lambda: [function(pair) for pair in pairs], len(pairs), repeats)


def command(*arguments: object, output: Path) -> None:
    """In this process, so without the imports."""
    shutil.rmtree(output, ignore_errors=True)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        if run_command([*map(str, arguments), str(output)]):
            raise RuntimeError(errors.getvalue())


def cold(*arguments: str, repeats: int = 3) -> float:
    return milliseconds(lambda: subprocess.run(arguments, check=True, capture_output=True), 1, repeats)


class Contestants:
    def __init__(self, folder: Path, device: str) -> None:
        def load(dtype: torch.dtype) -> ChangeCorrespondencePipeline:
            return ChangeCorrespondencePipeline(
                AutoModel.from_pretrained(DEFAULT_CHECKPOINT, dtype=dtype), device=device
            )

        self.pipe, self.half, self.device = load(torch.float32), load(torch.bfloat16), device
        self.paper = peers.paper_pipeline(str(folder / "superglue"), device)
        command("export", output=folder / "model.onnx")
        self.onnx = onnxruntime.InferenceSession(folder / "model.onnx")
        demo = launch(self.pipe, prevent_thread_lock=True, quiet=True)
        self.client = Client(demo.local_url, verbose=False, download_files=False, analytics_enabled=False)

    def peer_rows(self, photos: Photos) -> Iterator[Row]:
        yield "OpenCV recipe, still camera", each(peers.opencv_recipe, photos.still[:3], 1)
        yield "OpenCV recipe, moved camera", each(peers.opencv_recipe, photos.moved[:3], 1)
        yield "The paper's pipeline", each(self.paper, photos.moved[:1], 2)

    def pipeline_rows(self, photos: Photos) -> Iterator[Row]:
        pipe = self.pipe
        for camera, pairs in ("still", photos.still), ("moved", photos.moved):
            shared = [(pairs[0][0], after) for _, after in pairs]
            yield f"Pipeline, {camera} camera", each(pipe, pairs)
            for name, batch in ("batches of 8", pairs), ("batches of 8, one reference", shared):
                yield f"... in {name} ({camera})", milliseconds(lambda x=batch: pipe(x, batch_size=8), len(batch))
        yield "Pipeline in bf16, still camera", each(self.half, photos.still[:4])
        yield "Decoding alone, in full", each(lambda pair: list(map(load_image, pair)), photos.still[:4])
        yield "Decoding alone, as reduced", each(lambda pair: [load_reduced(x, 384) for x in pair], photos.still[:4])
        inputs = pipe.preprocess(photos.still[0])
        arrays = {x.name: inputs[x.name].numpy() for x in self.onnx.get_inputs()}
        yield "Network alone, torch", milliseconds(lambda: pipe.forward(inputs), 1, 21)
        yield "Network alone, ONNX Runtime", milliseconds(lambda: self.onnx.run(None, arrays), 1, 21)

    def interface_rows(self, photos: Photos) -> Iterator[Row]:
        folder, options = photos.folder, ("--device", self.device, "--output")
        for name, first in ("two folders", folder / "before"), ("a reference and a folder", photos.still[0][0]):
            detect = partial(command, "detect", first, folder / "still", *options, output=folder / "results")
            yield f"`detect` on {name}, with its report", milliseconds(detect, photos.count)
        yield (
            "Demo",
            each(lambda x: self.client.predict(*map(handle_file, x), 0.5, 0, api_name="/compare"), photos.still[:4]),
        )
        yield "Cold start: `detect`", cold(*COMMAND, "detect", *photos.still[0], "--device", self.device)
        yield "Cold start: `pipeline(...)`", cold(sys.executable, "-c", FROM_PYTHON, *photos.still[0])
        yield "Cold start: `import torch` alone", cold(sys.executable, "-c", "import torch")
        yield "Cold start: OpenCV recipe", cold(sys.executable, peers.__file__, *photos.still[0], repeats=1)
        yield "`--help`", cold(*COMMAND, "--help")


def dataset_rows(photos: Photos) -> Iterator[Row]:
    folder, count = photos.folder, photos.count
    with open(folder / "labels.csv", "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["before", "after", "kind", "xmin", "ymin", "xmax", "ymax"])
        table.writerows([*pair, "added", *box] for pair, box in zip(photos.still, photos.boxes, strict=True))
    importing = partial(command, "import", "csv", folder / "labels.csv", output=folder / "pairs")
    yield "`import csv`", milliseconds(importing, count)
    evaluate = partial(command, "evaluate", folder / "pairs", "--output", output=folder / "scores")
    yield "`evaluate`, with its report", milliseconds(evaluate, count, 1)
    unchanged = photos.still[0][0], folder / "before"
    calibrate = partial(command, "calibrate", *unchanged, "--output", output=folder / "calibrated")
    yield "`calibrate`", milliseconds(calibrate, count, 1)


def training_rows(photos: Photos) -> Iterator[Row]:
    folder = photos.folder
    synthesize = partial(command, "synthesize", "--pairs", SYNTHETIC_PAIRS, folder / "still", output=folder / "made")
    yield "`synthesize` from such photos", milliseconds(synthesize, SYNTHETIC_PAIRS, 1)
    command("train", "--data", folder / "pairs", "--steps", TRAINING_STEPS, "--output", output=folder / "run")
    state = read_state(folder / "run" / STATE_FILE)
    yield "`train`, with its validation", state["seconds"] * 1000 / (8 * state["step"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--pairs", type=int, default=32, help="of each size")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    logging.disable_progress_bar()
    table: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        contestants = Contestants(Path(scratch), args.device)
        sets = [Photos(Path(scratch, name), SIZES[name], args.pairs) for name in args.sizes]
        # Training comes last, as it limits OpenCV's threads.
        comparing = contestants.peer_rows, contestants.pipeline_rows, contestants.interface_rows
        for rows in *comparing, dataset_rows, training_rows:
            for name, value in (row for photos in sets for row in rows(photos)):
                table.setdefault(name, []).append(value)
    print(f"| ms a pair | {' | '.join(args.sizes)} |\n|---|{'--:|' * len(args.sizes)}")
    for name, values in table.items():
        print(f"| {name} | {' | '.join(f'{value:,.0f}' for value in values)} |")


if __name__ == "__main__":
    main()
