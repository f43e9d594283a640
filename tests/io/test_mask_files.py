import numpy as np
import pytest
from PIL import Image
from scenes import TABLE

from change_correspondence import ImageError
from change_correspondence.io.masks import load_mask

MARK = np.zeros((64, 96), bool)
MARK[16:32, 16:64] = True
CLASSES = (MARK * (1 + (np.arange(96) > 40))).astype(np.uint8)


def painted(color, background):
    return np.where(MARK[..., None], color, background).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("white on black.jpg", painted((255,) * 3, (0,) * 3)),
        ("red on white.png", painted((255, 0, 0), (255,) * 3)),
        ("red on white.jpg", painted((255, 0, 0), (255,) * 3)),
        ("black on nothing.png", painted((0, 0, 0, 255), (0,) * 4)),
        ("faint on nothing.png", painted((255, 0, 0, 90), (0,) * 4)),
        ("classes.png", CLASSES),
        ("greys.png", CLASSES * 127),
    ],
)
def test_the_usual_kinds_of_mask(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    np.testing.assert_array_equal(load_mask(tmp_path / name), MARK)


@pytest.mark.parametrize("pixels", [TABLE, painted((128,) * 3, (255,) * 3)], ids=["a photo", "grey on white"])
def test_an_unclear_mask_is_refused(pixels):
    with pytest.raises(ImageError, match="unclear"):
        load_mask(pixels)
