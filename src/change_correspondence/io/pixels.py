"""Brings decoded pixels into the form that a viewer shows: upright, 8-bit sRGB, on white."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageCms

MAX_PIXELS = 120_000_000
TOO_LARGE = f"photos of more than {MAX_PIXELS // 10**6} megapixels are not read; shrink or crop it"
TURNS = {  # for each EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def check_pixel_count(count: int) -> None:
    if count > MAX_PIXELS:
        raise ValueError(TOO_LARGE)


def upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the other tags anew, and fails on those that a camera got wrong."""
    image.load()
    turn = TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def in_srgb(image: Image.Image) -> Image.Image:
    """By its colour profile. Viewers pass over a damaged one, and so do we."""
    if not (profile := image.info.get("icc_profile")) or image.mode not in ("RGB", "RGBA", "CMYK"):
        return image
    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return image
        mode = "RGBA" if image.mode == "RGBA" else "RGB"
        return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode=mode) or image
    except ImageCms.PyCMSError:
        return image


def from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 3 and array.shape[0] <= 4 < array.shape[2]:
        array = array.transpose(1, 2, 0)
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4) or not array.size:
        raise ValueError(f"an array of shape {array.shape} is not one grey, RGB or RGBA image")
    check_pixel_count(array.shape[0] * array.shape[1])
    if array.dtype == np.uint16 and array.max() > 255:
        # Cameras store 10, 12 or 14 bits in the low end of 16.
        depth = next(bits for bits in (10, 12, 14, 16) if array.max() < 2**bits)
        array = array >> (depth - 8)
    elif array.dtype != np.uint8:
        low, high = array.min(), array.max()
        if not -0.01 <= low <= high <= 255.5:
            raise ValueError(f"values must lie in 0..1 or 0..255, but span {low:g}..{high:g}")
        is_unit_range = array.dtype.kind in "fb" and high < 2  # resampling can overshoot 1
        array = (array * (255.0 if is_unit_range else 1.0)).round().clip(0, 255)
    return Image.fromarray(array.astype(np.uint8, copy=False).squeeze())


def flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these to white
        values = np.asarray(image)
        fits_16_bits = image.mode != "F" and 0 <= values.min() <= values.max() < 2**16
        image = from_array(values.astype(np.uint16) if fits_16_bits else values)
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")
