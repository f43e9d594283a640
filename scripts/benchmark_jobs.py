"""Times the jobs on many photos: pairing two visits and reporting on them, and watching a video."""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from make_example import camera_move, with_disc
from PIL import Image
from skimage import data

from change_correspondence.geometry import size_of, warp
from change_correspondence.io.folders import list_photos
from change_correspondence.io.images import load_image
from change_correspondence.jobs.comparing import compare_with
from change_correspondence.jobs.visits import pair_visits
from change_correspondence.pipeline import ChangeCorrespondencePipeline, load_pipeline


def write_visits(photos: list[Path], folder: Path) -> set[tuple[str, str]]:
    """Each photo; and under another number, the same from a moved camera with an object added."""
    rng, truth = np.random.default_rng(0), set()
    for name in "first", "second":
        (folder / name).mkdir(parents=True)
    for number, (path, other) in enumerate(zip(photos, rng.permutation(len(photos)), strict=True)):
        photo = load_image(path)
        spot = tuple((rng.uniform(0.3, 0.7, 2) * size_of(photo)).astype(int).tolist())
        move = camera_move(photo, rng.uniform(-10, 10), rng.uniform(1, 1.2))
        moved = warp(with_disc(photo, "badge", spot, min(size_of(photo)) // 12), move, size_of(photo))
        names = str(folder / f"first/{number}.jpg"), str(folder / f"second/{other}.jpg")
        for name, pixels in zip(names, (photo, moved), strict=True):
            Image.fromarray(pixels).save(name)
        truth.add(names)
    return truth


def time_visits(pipe: ChangeCorrespondencePipeline, photos: list[Path], folder: Path, with_report: bool) -> None:
    truth, visits = write_visits(photos, folder), (folder / "first", folder / "second")
    start = time.perf_counter()
    found = {(pair.before, pair.after) for pair in pair_visits(*visits, pipe) if pair.is_whole}
    counts = f"{len(found & truth)} right, {len(found - truth)} wrong"
    print(f"Pairing {len(photos)} photos a side: {time.perf_counter() - start:.1f} s, {counts}")
    if with_report:
        start = time.perf_counter()
        compare_with(pipe, *visits, folder / "job")
        megabytes = (folder / "job/report.html").stat().st_size / 1e6
        print(f"The whole job: {time.perf_counter() - start:.1f} s, and a report of {megabytes:.1f} MB")


def yard(size: tuple[int, int], seconds: int, rate: int) -> Iterator[tuple[float, np.ndarray]]:
    """Someone keeps walking by, and a parcel is there for the middle third of each minute."""
    (width, height), empty = size, cv2.resize(data.coffee(), size)
    scenes = empty, with_disc(empty, "badge", (width * 5 // 6, height * 5 // 8), height // 11)
    for number in range(seconds * rate):
        now = number / rate
        left = int(now * width / 4) % width
        frame = scenes[20 <= now % 60 < 40].copy()
        yield now, cv2.rectangle(frame, (left, height // 3), (left + width // 14, height), (20, 40, 120), -1)


def time_video(pipe: ChangeCorrespondencePipeline, path: Path) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, options={"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = 1920, 1080
        for _, pixels in yard((1920, 1080), 60, 30):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    start = time.perf_counter()
    with av.open(path) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass
    decoded = time.perf_counter()
    count = len(list(pipe.watch(path)))
    print(
        f"A minute of 1080p: {time.perf_counter() - decoded:.1f} s for {count} events; decoding {decoded - start:.1f} s"
    )


def measure_memory(pipe: ChangeCorrespondencePipeline) -> None:
    for minutes in 1, 60:
        count = sum(1 for _ in pipe.watch(yard((640, 360), 60 * minutes, 2)))
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"Peak memory after {minutes} minutes and {count} events: {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("visits", "video", "memory"))
    parser.add_argument(
        "photos", nargs="?", type=Path, help="for visits: a folder with 1,000 photos of different places"
    )
    args, pipe = parser.parse_args(), load_pipeline()
    with tempfile.TemporaryDirectory() as scratch:
        if args.job == "visits":
            for count in 120, 1000:
                time_visits(pipe, list_photos(args.photos)[:count], Path(scratch, str(count)), count == 120)
        elif args.job == "video":
            time_video(pipe, Path(scratch, "yard.mp4"))
        else:
            measure_memory(pipe)


if __name__ == "__main__":
    main()
