"""How often `candidate_labels` names an added object rightly, among the 20 commonest categories of a COCO-format set.

Each pair is a validation photo, and the same photo with an object from any photo pasted in.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from change_correspondence.data.photos import PhotoCollection, cut_out, read_photo
from change_correspondence.geometry import box_iou
from change_correspondence.pipeline import load_pipeline
from change_correspondence.result import reported_boxes

LABELS, EACH = 20, 8
SIDES = (80, 160)


def pasted(rng: np.random.Generator, photo: np.ndarray, cutout: np.ndarray) -> tuple[Image.Image, np.ndarray]:
    picture, thing = Image.fromarray(photo), Image.fromarray(cutout)
    thing.thumbnail([min(rng.uniform(*SIDES), 0.8 * min(picture.size))] * 2)
    corner = rng.integers(np.subtract(picture.size, thing.size))
    picture.paste(thing, corner.tolist(), thing)
    return picture, np.concatenate([corner, corner + thing.size])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with images/ and instances.json")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    names = {x["id"]: x["name"] for x in json.loads((args.photos / "instances.json").read_bytes())["categories"]}
    everything, backgrounds = PhotoCollection(args.photos, "all"), PhotoCollection(args.photos, "validation")
    commonest = [id_ for id_, _ in Counter(x["category_id"] for _, x in everything.objects).most_common(LABELS)]
    labels, rng, pipe = [names[id_] for id_ in commonest], np.random.default_rng(args.seed), load_pipeline()

    outcomes, seconds, changes = Counter[str](), 0.0, 0
    for category in commonest:
        objects = [(photo, x) for photo, x in everything.objects if x["category_id"] == category]
        for index in rng.permutation(len(objects))[:EACH]:
            source, annotation = objects[index]
            before = read_photo(backgrounds.random_photo(rng).path)
            after, box = pasted(rng, before, cut_out(source.path, json.dumps(annotation)))
            analysis = pipe.analyse((before, after), candidate_labels=labels)
            start = time.perf_counter()
            result = analysis.result()
            seconds, changes = seconds + time.perf_counter() - start, changes + len(result["changes"])
            found = np.flatnonzero(box_iou(reported_boxes(result)[:, 1], box) > 0.5)
            label = result["changes"][found[0]]["label"] if len(found) else "not found"
            outcomes["right" if label == names[category] else "wrong" if label in labels else str(label)] += 1
    print(dict(outcomes), f"{1000 * seconds / changes:.0f} ms a change")


if __name__ == "__main__":
    main()
