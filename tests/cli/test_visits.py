"""Two visits, and the report about them."""

import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from make_example import with_disc
from PIL import Image
from playwright.sync_api import expect
from scenes import TABLE, WITH_BADGE
from skimage import data

from change_correspondence.findings import findings
from change_correspondence.jobs.comparing import compare_many


def save(path, photo, date=None):
    path.parent.mkdir(exist_ok=True)
    exif = Image.Exif()
    exif.update({0x0132: date} if date else {})
    Image.fromarray(photo).save(path, exif=exif, quality=95)


def paired(printed):
    entries = map(json.loads, printed.splitlines())
    return {(*(x[side] and Path(x[side]).stem for side in ("before", "after")), x["verdict"]) for x in entries}


@pytest.fixture
def visits(tmp_path):
    first = {"1": TABLE, "2": data.astronaut(), "3": data.rocket(), "4": data.chelsea()}
    second = {"1": data.astronaut()[30:, 20:], "2": data.gravel(), "3": WITH_BADGE, "5": TABLE[20:, :560]}
    for visit, photos in ("first", first), ("second", second):
        for name, photo in photos.items():
            save(tmp_path / visit / f"{name}.jpg", photo, "2026:03:09 14:30:00")
    return tmp_path / "first", tmp_path / "second"


def test_photos_are_paired_by_what_they_show(command, visits):
    code, printed, _ = command("detect", *visits, "--json")
    alone = {("3", None, "unpaired"), ("4", None, "unpaired"), (None, "2", "unpaired")}
    assert paired(printed) == {("1", "3", "changed"), ("1", "5", "unchanged"), ("2", "1", "unchanged"), *alone}
    assert code == 0
    by_name = paired(command("detect", *visits, "--json", "--match", "name")[1])
    assert {pair[:2] for pair in by_name} == {("1", "1"), ("2", "2"), ("3", "3"), ("4", None), (None, "5")}


def test_a_photo_without_a_partner_is_no_all_clear(command, visits):
    (visits[1] / "3.jpg").unlink()
    assert command("detect", *visits, "--exit-code")[0] == 3


def test_the_report_leads_to_its_pairs_and_can_be_filtered_and_flipped(page, visits, tmp_path):
    (visits[1] / "3.jpg").rename(visits[1] / "3b.jpg")
    compare_many(*visits, tmp_path / "job", title="<b>Flat 4</b>")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto((tmp_path / "job/report.html").as_uri())
    expect(page.locator("h1")).to_have_text("<b>Flat 4</b>")
    expect(page.locator("ol li")).to_have_text(["second/3b.jpg: 1 added"])
    expect(page.locator("ul li")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.get_by_label("Show").select_option("unchanged")
    expect(page.locator("article:visible")).to_have_count(2)
    page.locator("ol a").click()
    card = page.locator("#pair-1")
    expect(card).to_be_in_viewport()
    expect(card).to_contain_text("first/1.jpg, 2026-03-09 14:30")
    card.get_by_label("Flip").check()
    expect(card.locator("img.flipped")).to_be_visible()
    page.get_by_label("Order").select_option("name")
    expect(page.locator("article h3").first).to_have_text("first/3.jpg")


def test_the_spreadsheet_keeps_names_as_text(visits, tmp_path):
    shutil.move(visits[1], formula := tmp_path / "=SUM(A1)")
    compare_many(visits[0], formula, tmp_path / "job")
    (row,) = csv.DictReader((tmp_path / "job/changes.csv").read_text("utf-8-sig").splitlines())
    assert (row["title"], row["kind"]) == ("'=SUM(A1)/3.jpg", "added")
    assert int(row["after_xmin"]) == pytest.approx(464, abs=8)


def test_a_series_tells_of_each_thing_once(page, tmp_path):
    save(tmp_path / "reference.jpg", TABLE)
    for number, photo in enumerate([TABLE, WITH_BADGE, TABLE * 0, WITH_BADGE, TABLE], 8):
        save(tmp_path / f"days/{number}.jpg", photo)
    compare_many(tmp_path / "reference.jpg", tmp_path / "days", tmp_path / "job")
    page.goto((tmp_path / "job/report.html").as_uri())
    expect(page.locator("ol li")).to_have_text(["days/9.jpg: 1 added", "days/12.jpg: 1 removed"])
    expect(page.locator("ul li")).to_contain_text(["days/10.jpg: The after photo is blank"])


def test_a_moved_object_is_one_finding_and_look_alikes_that_stayed_are_none(pipe):
    twins = with_disc(with_disc(TABLE, "coin", (60, 60), 25), "coin", (540, 60), 25)
    result = pipe((with_disc(twins, "badge", (520, 320), 30), with_disc(twins, "badge", (70, 320), 30)))
    (move,), (finding,) = result["moves"], findings(result)
    assert len(result["changes"]) == 2 and finding.kind == "moved"
    assert [move[side]["xmin"] for side in ("box_before", "box_after")] == pytest.approx([490, 40], abs=8)
    exchanged = pipe(
        (with_disc(TABLE, "badge", (520, 320), 30), cv2.circle(TABLE.copy(), (70, 320), 30, (0, 90, 255), -1))
    )
    assert len(exchanged["changes"]) == 2 and not exchanged["moves"]


def test_a_label_is_judged_in_the_photo_that_holds_the_object(pipe, monkeypatch):
    def by_colour(self, crops, labels):
        middles = np.array([crop[len(crop) // 2, len(crop) // 2] for crop in crops], float)
        return np.array(
            [[{"blue": blue - red, "green": green - red}.get(x, 20) for x in labels] for red, green, blue in middles]
        )

    monkeypatch.setattr("change_correspondence.naming.Labeler.__init__", lambda *_: None)
    monkeypatch.setattr("change_correspondence.naming.Labeler.similarity", by_colour)
    before = cv2.circle(TABLE.copy(), (520, 320), 30, (0, 0, 255), -1)
    after = cv2.circle(cv2.circle(TABLE.copy(), (70, 320), 30, (0, 255, 0), -1), (540, 60), 30, (255, 255, 255), -1)
    result = pipe((before, after), candidate_labels=["blue", "green"], labeler="a stand-in")
    assert {(x["kind"], x["label"]) for x in result["changes"]} == {
        ("removed", "blue"),
        ("added", "green"),
        ("added", None),
    }
    assert "label" not in pipe((before, after))["changes"][0]
