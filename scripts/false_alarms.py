"""False changes when only the light changes, or only the framing, beside the OpenCV recipe."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from peers import opencv_recipe
from PIL import Image
from transformers import pipeline

from change_correspondence.data.photos import PhotoCollection, read_photo
from change_correspondence.data.synthesis.light import expose, local_light

DIFFERENCES = {
    "a 2 px shift": lambda rng, photo: (photo[2:, 2:], photo[:-2, :-2]),
    "exposure and colour": lambda rng, photo: (photo, expose(rng, photo, 1)),
    "shadows and glare": lambda rng, photo: (photo, local_light(rng, photo)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of photos, of which those kept for validation are used")
    photos, pipe = PhotoCollection(parser.parse_args().photos, "validation").photos, pipeline("change-correspondence")
    with tempfile.TemporaryDirectory() as scratch:
        paths = str(Path(scratch, "before.jpg")), str(Path(scratch, "after.jpg"))
        for name, make in DIFFERENCES.items():
            rng, counts = np.random.default_rng(0), []
            for photo in photos:
                for path, pixels in zip(paths, make(rng, read_photo(photo.path)), strict=True):
                    Image.fromarray(pixels).save(path, quality=85)
                counts.append((len(pipe(paths)["changes"]), len(opencv_recipe(paths))))
            print("{}, {} pairs: ours {:.3f}, the recipe {:.3f}".format(name, len(photos), *np.mean(counts, 0)))


if __name__ == "__main__":
    main()
