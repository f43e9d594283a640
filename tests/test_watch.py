import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from PIL import Image
from videos import PARCEL, WITH_PARCEL, YARD, filmed, write_video

from change_correspondence.geometry import box_iou, translation, warp
from change_correspondence.result import reported_boxes


def story(events):
    return [(round(x["time"]), *([change["kind"] for change in x["changes"]] or [x["cause"]])) for x in events]


def walkers(frame, seconds):
    x = int(seconds * 70) % 300
    return cv2.rectangle(frame, (x, 70), (x + 25, 170), (20, 40, 120), -1)


def loiterer(frame, seconds):
    is_there = seconds < 3 or 17 <= seconds < 20.5
    return cv2.rectangle(frame, (40, 70), (70, 170), (20, 40, 120), -1) if is_there else frame


def rain(frame, seconds):
    for x, y in np.random.default_rng(int(seconds * 100)).integers(0, 300, (60, 2)).tolist():
        cv2.line(frame, (x, y), (x + 4, y + 20), (230, 230, 230))
    return frame


def burnt_in_clock(frame, seconds):
    return cv2.putText(frame, f"23:{int(seconds) // 8:02}:{int(seconds):02}", (5, 14), 0, 0.45, (255, 255, 255))


def infrared(frame, seconds):
    grey = 255 * (frame @ [0.7, 0.25, 0.05] / 255) ** 0.7
    return np.dstack([grey] * 3) if seconds >= 9 else frame


NUISANCES = {
    "nothing": lambda frame, seconds: frame,
    "walkers": walkers,
    "loiterer": loiterer,
    "rain": rain,
    "clock": burnt_in_clock,
    "dusk": lambda frame, seconds: frame * (1 - seconds / 50),
    "infrared": infrared,
    "bump": lambda frame, seconds: warp(frame, translation(6, -4), (300, 200), 1) if seconds > 13 else frame,
    "smear": lambda frame, seconds: cv2.blur(frame, (1, 90)) if seconds % 7 < 0.6 else frame,
}


@pytest.mark.parametrize("name", NUISANCES)
def test_a_parcel_is_told_of_once_as_it_comes_and_goes_and_nothing_else_is(pipe, name):
    events = list(pipe.watch(filmed(NUISANCES[name])))
    assert [kind for _, kind in story(events)] == ["added", "removed"]
    assert [event["time"] for event in events] == pytest.approx([12, 26], abs=1)
    assert all(box_iou(reported_boxes(event)[0, 0], PARCEL) > 0.4 for event in events)


def test_events_come_as_they_happen_and_a_quiet_scene_never_runs_the_model(pipe):
    frames, runs = filmed(), []
    with pipe.model.register_forward_hook(lambda *_: runs.append(1)):
        assert not list(pipe.watch(filmed(walkers, comes=99))) and not runs
    next(pipe.watch(frames))
    assert next(frames)[0] < 18


def test_hold_and_ignore_apply(pipe):
    assert not list(pipe.watch(filmed(goes=16)))
    assert story(pipe.watch(filmed(goes=16), hold=2)) == [(12, "added"), (16, "removed")]
    assert not list(pipe.watch(filmed(), ignore=[[220, 90, 300, 160]]))


@pytest.mark.parametrize(
    ("cover", "cause"), [(YARD * 0 + 30, "blank"), (np.ascontiguousarray(YARD[::-1]), "too_little_shared")]
)
def test_a_blind_camera_is_one_event_and_what_changed_meanwhile_follows(pipe, cover, cause):
    frames = filmed(lambda frame, seconds: cover if 8 <= seconds < 20 else frame, goes=99)
    assert story(pipe.watch(frames)) == [(8, cause), (20, "added")]


def test_a_video_too_short_to_judge_is_no_all_clear(pipe):
    assert story(pipe.watch(filmed(length=3))) == [(0, "nothing_to_compare")]


def test_stills_take_their_times_from_their_dates(pipe, tmp_path):
    for minute, photo in enumerate([YARD, WITH_PARCEL, WITH_PARCEL, YARD, YARD]):
        exif = Image.Exif()
        exif[0x0132] = f"2020:01:01 10:{minute:02}:00"
        Image.fromarray(photo).save(tmp_path / f"{9 - minute}.jpg", exif=exif, quality=95)
    assert story(pipe.watch(tmp_path)) == [(60, "added"), (180, "removed")]


def test_a_phones_video_is_turned_upright_and_timed_by_its_stamps(pipe, tmp_path):
    uneven = (frame for frame in filmed() if frame[0] > 10 or frame[0] % 1 == 0)
    events = list(pipe.watch(write_video(tmp_path / "phone.mp4", uneven, rotation=-90)))
    assert story(events) == [(12, "added"), (26, "removed")]
    assert box_iou(reported_boxes(events[0])[0, 1], PARCEL) > 0.5


def test_a_file_that_is_cut_short_keeps_its_events_and_fails(command, tmp_path):
    video = write_video(tmp_path / "yard.mkv", filmed())
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    code, printed, error = command("watch", video, "--json", "--output", out := tmp_path / "out")
    assert code == 2 and "of its 36 seconds could be read" in error
    assert story(map(json.loads, printed.splitlines())) == [(12, "added")]
    (kept,) = map(json.loads, (out / "events.jsonl").read_text().splitlines())
    assert Image.open(out / kept["after"]).size == (300, 200)
    assert "At 0:00:12" in (out / "report.html").read_text()


def test_what_is_no_video_is_refused(command, example, tmp_path):
    (tmp_path / "notes.mp4").write_text("hello")
    for name in tmp_path / "notes.mp4", example[0]:
        code, _, error = command("watch", name, "--output", tmp_path / "out")
        assert code == 2 and "not a video" in error and not (tmp_path / "out").exists()


def test_a_stream_that_drops_is_retried_and_its_password_is_never_shown(command, tmp_path, monkeypatch):
    monkeypatch.setattr("change_correspondence.io.video.RETRY_SECONDS", (0.1, 0.1))
    parts = [write_video(tmp_path / f"{x}.ts", filmed(comes=x, length=12)).read_bytes() for x in (99, 0)]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if parts else 503)
            self.end_headers()
            self.wfile.write(parts.pop(0) if parts else b"")

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://ann:hunter2@127.0.0.1:{server.server_port}/live?key=hunter2"
        code, printed, error = command("watch", url, "--json", "--output", tmp_path / "out")
        server.shutdown()
    times, happenings = zip(*story(map(json.loads, printed.splitlines())), strict=True)
    assert happenings == ("gap", "added", "gap") and times == pytest.approx((12, 12, 24), abs=1.5)
    assert code == 2 and "did not come back" in error
    written = "".join(path.read_text() for path in (tmp_path / "out").glob("*.*"))
    assert "hunter2" not in printed + error.splitlines()[-1] + written
