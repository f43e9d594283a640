"""A yard in which a parcel comes and goes."""

from fractions import Fraction

import av
import cv2
import numpy as np
from make_example import with_disc
from scenes import TABLE

YARD = cv2.resize(TABLE, (300, 200), interpolation=cv2.INTER_AREA)
WITH_PARCEL = with_disc(YARD, "badge", (250, 125), 18)
PARCEL = np.array([232, 107, 268, 143])


def filmed(nuisance=lambda frame, seconds: frame, comes=12, goes=26, length=36, rate=4):
    rng = np.random.default_rng(0)
    for seconds in np.arange(0, length, 1 / rate):
        frame = nuisance((WITH_PARCEL if comes <= seconds < goes else YARD).copy(), seconds)
        yield seconds, (frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8)


def write_video(path, frames, rotation=0):
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 4, bit_rate=600_000, time_base=Fraction(1, 1000))
        stream.cctx.width, stream.cctx.height = (200, 300) if rotation else (300, 200)
        if rotation:
            stream.set_display_rotation(rotation)
        for seconds, pixels in frames:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(pixels, -rotation // 90)), format="rgb24")
            frame.pts, frame.time_base = round(seconds * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
