"""The demo, served on the loopback address, through real Chromium and through Gradio's client."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from make_example import with_disc
from PIL import Image
from playwright.sync_api import expect
from scenes import TABLE, WITH_BADGE, assert_same
from skimage import data
from videos import filmed, write_video

from change_correspondence.data.sources import open_pairs
from change_correspondence.demo.interface import launch

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address(pipe):
    demo = launch(pipe, prevent_thread_lock=True, quiet=True)
    assert demo.local_url.startswith("http://127.0.0.1:") and not demo.share_url and not demo.analytics_enabled
    yield demo.local_url
    demo.close()


def upload(page, side, path):
    with page.expect_response("**/queue/join*"):
        page.set_input_files(f"#{side} input[type=file]", path)


def compare(page, address, before, after):
    page.goto(address)
    for side, path in ("before", before), ("after", after):
        upload(page, side, path)
        page.wait_for_function(f"document.querySelector('#{side} img')?.naturalWidth > 0")
    page.get_by_role("button", name="Compare").click()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_text(f"Download {name}").click()
    return Path(download.value.path())


def test_upload_slide_and_download(page, address, pipe, example):
    result, runs = pipe(example), []
    with pipe.model.register_forward_hook(lambda *_: runs.append(1)):
        compare(page, address, *example)
        expect(page.locator("#verdict")).to_contain_text("Changed: 3 changes")
        expect(page.locator("#changes .words")).to_have_text([change["kind"] for change in result["changes"]])
        expect(page.locator("#changes .close-ups img")).to_have_count(6)
        assert_same(json.loads(downloaded(page, "JSON").read_text()), result)

        between = round((result["changes"][1]["score"] + result["changes"][2]["score"]) / 2, 2)
        page.locator("#threshold input[type=range]").fill(str(between))
        expect(page.locator("#verdict")).to_contain_text("Changed: 2 changes")
    assert len(runs) == 1
    saved = json.loads(downloaded(page, "JSON").read_text())
    assert_same(saved, pipe(example, threshold=between))
    assert saved["settings"] == {"threshold": between, "min_size": None, "ignore": []}
    with Image.open(downloaded(page, "picture")) as picture:
        assert picture.width > 1200
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 390")


def mark(page, picture, *corners):
    """Corners are shares of the picture."""
    for x, y in corners:
        image = page.locator(f"{picture} img")
        page.wait_for_function(f"document.querySelector('{picture} img')?.naturalWidth > 0")
        source, box = image.get_attribute("src"), image.bounding_box()
        shown_width = min(box["width"], 1.5 * box["height"])
        image.click(
            position={
                "x": box["width"] / 2 + (x - 0.5) * shown_width,
                "y": box["height"] / 2 + (y - 0.5) * shown_width / 1.5,
            }
        )
        expect(image).not_to_have_attribute("src", source)


@pytest.fixture
def badged(page, address, tmp_path):
    for name, photo in ("a.png", TABLE), ("b.png", WITH_BADGE):
        Image.fromarray(photo).save(tmp_path / name)
    compare(page, address, tmp_path / "a.png", tmp_path / "b.png")
    expect(page.locator("#verdict")).to_contain_text("Changed: 1 change")


def test_an_ignored_area_is_in_effect_exactly_while_it_is_shown(page, badged):
    verdict = page.locator("#verdict")
    page.get_by_role("tab", name="Ignore").click()
    mark(page, "#to-ignore", (0.72, 0.45), (0.95, 0.8))
    expect(verdict).to_contain_text("Unchanged")
    page.get_by_label("Smallest change").fill("30")
    expect(verdict).to_contain_text("Press Compare")
    expect(page.locator("#to-ignore")).to_be_hidden()
    page.get_by_role("button", name="Compare").click()
    expect(verdict).to_contain_text("down to 30 px")
    expect(verdict).to_contain_text("8% of the before photo was ignored")
    page.get_by_role("tab", name="Ignore").click()
    page.get_by_role("button", name="Undo the last area").click()
    expect(verdict).to_contain_text("Changed: 1 change")
    expect(verdict).not_to_contain_text("ignored")


def test_a_corrected_pair_downloads_as_a_dataset(page, badged, tmp_path):
    page.get_by_role("tab", name="Correct").click()
    page.get_by_label("1 added").uncheck()
    page.get_by_label("removed", exact=True).check()
    mark(page, "#to-correct", (0.1, 0.1), (0.3, 0.4))
    page.get_by_role("button", name="Keep this pair").click()
    zipfile.ZipFile(downloaded(page, "1 kept pair")).extractall(tmp_path)
    (pair,) = open_pairs(tmp_path / "kept-pairs")
    assert [change.kind for change in pair.changes] == ["removed"] and (pair.after == WITH_BADGE).all()
    assert pair.boxes[0].ravel() == pytest.approx([60, 40, 180, 160] * 2, abs=5)


def test_the_last_example_wins_and_a_typed_threshold_is_no_error(page, address):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(address)
    for name in "Three changes", "No change":
        page.get_by_text(name).click()
    expect(page.locator("#verdict")).to_contain_text("Unchanged")
    expect(page.locator("#verdict")).to_be_in_viewport()
    page.get_by_text("Three changes").click()
    expect(page.locator("#verdict")).to_contain_text("Changed")
    number = page.locator("#threshold input[type=number]")
    number.clear()
    number.press_sequentially("0.99", delay=200)
    expect(page.locator("#verdict")).to_contain_text("Unchanged")
    expect(page.locator(".toast-body.error")).to_have_count(0)


def test_two_visits_give_a_report(page, address, tmp_path):
    page.goto(address)
    page.get_by_role("tab", name="Two visits").click()
    for visit, photos in ("first", (TABLE, data.astronaut())), ("second", (data.astronaut(), WITH_BADGE)):
        paths = [tmp_path / f"{visit}_{number}.png" for number in range(2)]
        for photo, path in zip(photos, paths, strict=True):
            Image.fromarray(photo).save(path)
        upload(page, visit, paths)
    page.get_by_role("button", name="Make the report").click()
    expect(page.frame_locator("iframe.report").locator("ol")).to_have_text("second/second_1.png: 1 added")
    assert "<b>1</b> unchanged" in downloaded(page, "the report").read_text()


def test_a_video_gives_a_timeline(page, address, tmp_path):
    page.goto(address)
    page.get_by_role("tab", name="Video").click()
    upload(page, "video", write_video(tmp_path / "yard.mp4", filmed()))
    page.get_by_role("button", name="Watch").click()
    events = page.frame_locator("iframe.report").locator("ol li")
    expect(events).to_have_text(["At 0:00:12: 1 added", "At 0:00:26: 1 removed"])


def test_odd_names_and_heic_and_a_bad_file(page, address, example, tmp_path):
    odd = shutil.copy(example[0], tmp_path / "<i>a&lt;b.JPG")
    with Image.open(example[1]) as after:
        after.save(tmp_path / "phone.heic", quality=95)
    compare(page, address, odd, tmp_path / "phone.heic")
    expect(page.locator("#verdict")).to_contain_text("Changed: 3 changes")
    expect(page.locator("#verdict")).to_contain_text("phone.heic")
    expect(page.locator("#verdict i")).to_have_count(0)

    (tmp_path / "cut.jpg").write_bytes(Path(example[0]).read_bytes()[:9000])
    page.locator("#after").get_by_label("Remove Image").click()
    expect(page.locator("#changes")).to_be_hidden()
    upload(page, "after", tmp_path / "cut.jpg")
    expect(page.locator("#verdict strong")).to_contain_text("cut.jpg: image file is truncated")


def test_unrelated_example_says_why_and_what_to_try(page, address):
    page.goto(address)
    page.get_by_text("Two different places").click()
    expect(page.locator("#verdict")).to_contain_text("Not comparable. The photos share too little")
    expect(page.locator("#verdict")).to_contain_text("Check that both photos show the same place")


def test_eight_clients_each_get_their_own_answer(address, tmp_path):
    Image.fromarray(TABLE).save(tmp_path / "table.png")
    spots = [(520, 60 + 40 * index) for index in range(8)]

    def ask(spot):
        Image.fromarray(with_disc(TABLE, "badge", spot, 30)).save(path := tmp_path / f"{spot[1]}.png")
        client = Client(address, verbose=False, download_files=False, analytics_enabled=False)
        outputs = client.predict(handle_file(tmp_path / "table.png"), handle_file(path), 0.5, 0, api_name="/compare")
        client.close()
        return next(output for output in outputs if isinstance(output, dict) and "verdict" in output)

    with ThreadPoolExecutor(8) as pool:
        for (_, y), result in zip(spots, pool.map(ask, spots), strict=True):
            (change,) = result["changes"]
            assert change["box_after"]["ymin"] == pytest.approx(y - 30, abs=10)
