"""What the pixels alone show. The model here finds nothing and recognises everything."""

import io

import cv2
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFont
from skimage import data

from change_correspondence import ChangeCorrespondenceConfig, ChangeCorrespondenceProcessor, PaperPairing
from change_correspondence.geometry import box_iou, project_boxes
from change_correspondence.result import reported_boxes

PROCESSOR = ChangeCorrespondenceProcessor(ChangeCorrespondenceConfig())
PHOTO = data.coffee()
NOTHING_FOUND = {
    "boxes": torch.zeros(1, 2, 1, 4),
    "scores": torch.zeros(1, 2, 1),
    "masks": torch.zeros(1, 2, 8, 8),
    "flow": torch.zeros(1, 2, 2, 8, 8),
    "visibility": torch.ones(1, 2, 8, 8),
}


def compare(before, after, min_size=None, **options):
    inputs = PROCESSOR((before, after), min_size=min_size)
    return PROCESSOR.post_process_change_correspondence(NOTHING_FOUND, inputs, **options)[0]


def noisy(photo, seed, level=2):
    return (photo + np.random.default_rng(seed).normal(0, level, photo.shape)).clip(0, 255).astype(np.uint8)


def as_jpeg(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def receipt(total, size=(900, 1400)):
    page = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(20)
    for line in range(25):
        pen.text((60, 60 + 30 * line), f"Item {line * 37} at {line**3} each", "black", font)
    pen.text((500, 900), total, "black", font)
    return page


def with_clock(photo, time):
    return cv2.putText(photo.copy(), time, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)


@pytest.mark.parametrize("size", [(900, 1400), (900, 9000), (4000, 3000)])
def test_one_figure_on_a_page_is_found_whatever_its_shape(size):
    result = compare(as_jpeg(receipt("148", size), 90), as_jpeg(receipt("178", size), 90))
    ((before, after),) = reported_boxes(result)
    assert box_iou(before, np.array([511, 903, 524, 921])) > 0.4 and (before == after).all()


def test_options_apply_to_what_subtraction_found():
    pair = receipt(""), receipt("Paid")
    result = compare(*pair, return_masks=True)
    assert [change["kind"] for change in result["changes"]] == ["added"]
    assert np.asarray(result["masks"]["after"])[912, 515] == 255
    assert [change["kind"] for change in compare(*pair[::-1])["changes"]] == ["removed"]
    for option in {"threshold": 1}, {"min_size": 80}, {"ignore": [[450, 850, 600, 950]]}, {"pairing": PaperPairing()}:
        assert not compare(*pair, **option)["changes"]


@pytest.mark.parametrize(("is_fallback", "count"), [(True, 1), (False, 2)])
def test_a_tuned_model_that_finds_something_has_the_last_word(is_fallback, count):
    processor = ChangeCorrespondenceProcessor(ChangeCorrespondenceConfig(pixels_are_fallback=is_fallback))
    found = {"boxes": torch.tensor([10.0, 10, 40, 40]).expand(1, 2, 1, 4), "scores": torch.tensor([[[0.9], [0]]])}
    inputs = processor((receipt(""), receipt("Paid")))
    assert len(processor.post_process_change_correspondence(NOTHING_FOUND | found, inputs)[0]["changes"]) == count


def test_the_only_colour_on_a_page_is_not_taken_for_a_change_of_tone():
    pages = receipt(""), receipt("")
    for page, color in zip(pages, ("#2060d0", "#20a060"), strict=True):
        ImageDraw.Draw(page).rectangle((500, 300, 700, 360), color)
    ((box, _),) = reported_boxes(compare(*pages))
    assert box_iou(box, np.array([500, 300, 700, 360])) > 0.8


@pytest.mark.parametrize(
    "alter",
    [
        lambda image: as_jpeg(image, 30),
        lambda image: image.resize((390, 260)),
        lambda image: ImageEnhance.Contrast(image).enhance(1.3),
        lambda image: ImageEnhance.Color(image).enhance(1.4),
        lambda image: image.point(lambda level: 255 * (level / 255) ** 0.7),
        lambda image: image.convert("L"),
    ],
    ids=["recompressed", "resized", "contrast", "saturation", "gamma", "grey"],
)
def test_a_copy_is_unchanged(alter):
    assert compare(PHOTO, alter(Image.fromarray(PHOTO)))["verdict"] == "unchanged"


def test_a_cameras_clock_and_a_shadow_are_no_changes():
    shade = cv2.GaussianBlur(cv2.circle(np.ones(PHOTO.shape, np.float32), (480, 250), 50, (0.55,) * 3, -1), (0, 0), 5)
    before, after = with_clock(noisy(PHOTO, 0), "10:41:07"), with_clock(noisy(PHOTO * shade, 1), "10:52:38")
    assert compare(before, after)["verdict"] == "unchanged"


def static(seed):
    return cv2.resize(noisy(np.full((150, 200, 3), 40), seed, 12), (600, 400))


@pytest.mark.parametrize(
    ("before", "after", "cause", "words"),
    [
        (PHOTO, PHOTO // 12, "dark", "The after photo"),
        (cv2.GaussianBlur(PHOTO, (0, 0), 8), PHOTO, "blurred", "The before photo"),
        (PHOTO, cv2.blur(PHOTO, (41, 1)), "blurred", "The after photo"),
        (PHOTO, PHOTO[:, ::-1], "mirrored", "mirror"),
        (static(0), static(1), "noise", "Both"),
        (with_clock(PHOTO * 0 + 90, "23:58"), with_clock(PHOTO * 0 + 90, "23:59"), "blank", "Both"),
    ],
    ids=["dark", "blurred", "shaken", "mirrored", "noise", "blind"],
)
def test_a_view_that_is_unfit_to_judge(before, after, cause, words):
    result = compare(before, after)
    assert (result["verdict"], result["cause"]) == ("not_comparable", cause) and words in result["reason"]


def test_a_fine_texture_is_not_noise():
    assert compare(noisy(data.gravel(), 0), noisy(data.gravel(), 1))["verdict"] == "unchanged"


def test_things_that_swapped_places_on_a_bare_background():
    things = cv2.resize(data.astronaut(), (170, 170)), cv2.resize(data.coffee(), (170, 170))
    before, after = np.full((2, 400, 640, 3), 170, np.uint8)
    before[120:290, 60:230], before[120:290, 400:570] = things
    after[140:310, 390:560], after[140:310, 80:250] = things
    result = compare(before, after)
    assert sorted(change["kind"] for change in result["changes"]) == ["added", "added", "removed", "removed"]


@pytest.mark.parametrize("surface", [np.full_like(PHOTO, (70, 90, 110)), cv2.resize(data.chelsea(), (600, 400))])
def test_a_large_area_that_shows_something_else_is_boxed(surface):
    after = PHOTO.copy()
    after[260:] = surface[260:]
    best = reported_boxes(compare(noisy(PHOTO, 0), noisy(after, 1)))[0]
    assert (box_iou(best, np.array([0, 260, 600, 400])) > 0.6).all()


def test_a_missing_output_is_an_error_and_no_all_clear():
    outputs = {name: value for name, value in NOTHING_FOUND.items() if name != "visibility"}
    with pytest.raises(ValueError, match="visibility"):
        PROCESSOR.post_process_change_correspondence(outputs, PROCESSOR((PHOTO, PHOTO)))


def test_a_streak_is_left_out_only_when_it_rains():
    def with_streaks(seed, count):
        photo = cv2.line(PHOTO // 2, (300, 100), (308, 140), (220,) * 3, 2) if seed else PHOTO // 2
        for x, y in np.random.default_rng(seed).integers(0, (600, 400), (count, 2)).tolist():
            cv2.line(photo, (x, y), (x + 6, y + 30), (200,) * 3, 2)
        return photo

    for count, verdict in (0, "changed"), (50, "unchanged"):
        inputs = PROCESSOR((with_streaks(0, count), with_streaks(1, count)))
        box = project_boxes(np.array([296.0, 98, 312, 142]), inputs["pairs"][0].geometry.frame_transforms[1])
        found = {"boxes": torch.tensor(box).expand(1, 2, 1, 4), "scores": torch.tensor([[[0], [0.9]]])}
        assert PROCESSOR.post_process_change_correspondence(NOTHING_FOUND | found, inputs)[0]["verdict"] == verdict
