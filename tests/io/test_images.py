import re
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms
from scenes import TABLE, WITH_BADGE, assert_one_change

from change_correspondence import ImageError
from change_correspondence.io.images import load_image

PHOTO = TABLE[100:164, 200:296]


@pytest.mark.parametrize(
    "image",
    [Image.fromarray(PHOTO), PHOTO / 255, PHOTO.astype(np.uint16) * 257, torch.tensor(PHOTO).permute(2, 0, 1) / 255],
    ids=["pil", "float", "16-bit", "tensor"],
)
def test_every_form_gives_the_same_pixels(image):
    np.testing.assert_array_equal(load_image(image), PHOTO)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PHOTO)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(load_image(tmp_path / "turned.png"), PHOTO)


def test_16_bit_file_is_not_white(tmp_path):
    Image.fromarray(PHOTO[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(load_image(tmp_path / "deep.png")[..., 1], PHOTO[..., 0])


def test_colour_under_transparency_stays_hidden():
    assert (load_image(np.dstack([PHOTO, np.zeros_like(PHOTO[..., 0])])) == 255).all()


def test_url(tmp_path, monkeypatch):
    Image.fromarray(PHOTO).save(tmp_path / "photo.png")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        np.testing.assert_array_equal(load_image(f"{address}/photo.png"), PHOTO)
        with pytest.raises(ImageError, match=r"gone\.png.*404"):
            load_image(f"{address}/gone.png")
        monkeypatch.setattr("change_correspondence.io.downloads.MOST_DOWNLOAD_BYTES", 100)
        with pytest.raises(ImageError, match="not of a stream"):
            load_image(f"{address}/photo.png")
        server.shutdown()


@pytest.mark.parametrize("array", [PHOTO[:4], PHOTO - 128.0, PHOTO * np.nan, np.stack([PHOTO] * 2)], ids=range(4))
def test_array_that_is_no_photo_is_refused(array):
    with pytest.raises(ImageError):
        load_image(array)


FORMATS = {
    "phone.HEIC": lambda image: image,
    "a.webp": lambda image: image,
    "a.TIF": lambda image: image.convert("CMYK"),
    "a.jpg": lambda image: image.convert("CMYK"),
    "a.gif": lambda image: image,
    "a b#%[é].PNG": lambda image: image.quantize(),
    "a.png": lambda image: image.convert("RGBA"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_its_twins_result_and_an_error_if_cut_short(pipe, tmp_path, name):
    FORMATS[name](Image.fromarray(WITH_BADGE)).save(path := tmp_path / name, quality=95)
    assert np.abs(load_image(path) - WITH_BADGE.astype(int)).mean() < 4
    assert_one_change(pipe((TABLE, path)), "added")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ImageError, match=re.escape(name)):
        pipe((TABLE, path))


@pytest.mark.parametrize("name", ["a.heic", "a.jpg", "a.tiff", "a.webp"])
def test_rotation_is_applied_once(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PHOTO)).save(tmp_path / name, exif=exif.tobytes(), quality=95)
    assert np.abs(load_image(tmp_path / name) - PHOTO.astype(int)).mean() < 4


@pytest.mark.parametrize(("name", "bits"), [("a.png", 12), ("a.tif", 14), ("a.pgm", 16)])
def test_deep_files_keep_their_brightness(tmp_path, name, bits):
    Image.fromarray(PHOTO[..., 0].astype(np.uint16) << (bits - 8)).save(tmp_path / name)
    np.testing.assert_array_equal(load_image(tmp_path / name)[..., 0], PHOTO[..., 0])


def test_a_colour_profile_is_applied(tmp_path):
    # sRGB under another name, with its red and blue primaries exchanged.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    profile = profile.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    Image.fromarray(PHOTO[..., ::-1]).save(tmp_path / "a.png", icc_profile=profile)
    np.testing.assert_allclose(load_image(tmp_path / "a.png").astype(int), PHOTO, atol=2)


def test_a_turned_photo_with_a_faulty_tag_is_read(tmp_path):
    orientation, resolution_as_text = struct.pack(">HHIH2x", 274, 3, 1, 6), struct.pack(">HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + orientation + resolution_as_text + bytes(4)
    Image.fromarray(np.rot90(PHOTO)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert np.abs(load_image(tmp_path / "a.jpg") - PHOTO.astype(int)).mean() < 4


def test_a_raw_file_is_not_taken_for_its_preview(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.dng", "TIFF", tiffinfo={50706: b"\1\4\0\0"})
    for raw in tmp_path / "a.dng", (tmp_path / "a.dng").read_bytes():
        with pytest.raises(ImageError, match="RAW"):
            load_image(raw)
