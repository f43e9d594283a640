"""The demo, served on the loopback address, through real Chromium and through Gradio's client."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from gradio_client import Client, handle_file
from make_example import with_disc
from PIL import Image
from playwright.sync_api import expect
from scenes import TABLE, assert_same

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
        expect(page.locator("#changes td:nth-child(2)")).to_have_text([change["kind"] for change in result["changes"]])
        expect(page.locator("#changes img")).to_have_count(6)
        assert_same(json.loads(downloaded(page, "JSON").read_text()), result)

        between = round((result["changes"][1]["score"] + result["changes"][2]["score"]) / 2, 2)
        page.locator("#threshold input[type=range]").fill(str(between))
        expect(page.locator("#verdict")).to_contain_text("Changed: 2 changes")
    assert len(runs) == 1
    assert_same(json.loads(downloaded(page, "JSON").read_text()), pipe(example, threshold=between))
    with Image.open(downloaded(page, "picture")) as picture:
        assert picture.width > 1200
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 390")


def test_a_painted_area_is_ignored(page, address, tmp_path):
    for name, photo in ("a.png", TABLE), ("b.png", with_disc(TABLE, "badge", (300, 200), 22)):
        Image.fromarray(photo).save(tmp_path / name)
    compare(page, address, tmp_path / "a.png", tmp_path / "b.png")
    expect(page.locator("#verdict")).to_contain_text("Changed: 1 change")
    page.get_by_role("tab", name="Ignore an area").click()
    canvas = page.locator("#canvas canvas").first
    expect(page.locator("#canvas").get_by_role("button", name="Erase")).to_be_visible()
    canvas.scroll_into_view_if_needed()
    page.wait_for_timeout(2000)  # the editor gives no sign that its background is drawn
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x - 40, y - 40)
    page.mouse.down()
    for step in (40, -20), (-40, 0), (40, 20):
        page.mouse.move(x + step[0], y + step[1], steps=2)
    page.mouse.up()
    page.get_by_role("button", name="Ignore the painted area").click()
    expect(page.locator("#verdict")).to_contain_text("Unchanged")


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
