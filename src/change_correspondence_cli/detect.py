"""`detect`: compare two photos."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from .options import Commands, add_command, add_pipeline_options, load_pipeline, require_new

if TYPE_CHECKING:
    from change_correspondence.postprocessing import Result


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "detect", "list the objects added, removed or replaced between two photos", run)
    parser.add_argument("before", metavar="BEFORE", help="the earlier photo: a path or URL")
    parser.add_argument("after", metavar="AFTER", help="the later photo")
    parser.add_argument("--json", action="store_true", help="print the result as JSON, and nothing else")
    parser.add_argument("--output", type=Path, metavar="PICTURE", help="save both photos with the changes boxed")
    parser.add_argument("--show-masks", action="store_true", help="tint the changed pixels in that picture")
    parser.add_argument("--save-masks", type=Path, metavar="FOLDER", help="a new folder for before.png and after.png")
    add_pipeline_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.output:
        check_output(args.output, args.before, args.after)
    elif args.show_masks:
        raise ValueError("--show-masks needs --output, the picture to show them in")
    if args.save_masks:
        require_new(args.save_masks)

    from change_correspondence import draw
    from change_correspondence.processing import load_pair

    photos = load_pair((args.before, args.after))
    result = load_pipeline(args)(photos, return_masks=bool(args.show_masks or args.save_masks))
    masks = result.pop("masks", {})
    if args.output:
        draw(*photos, result | {"masks": masks} if args.show_masks else result).save(args.output)
    if args.save_masks:
        args.save_masks.mkdir(parents=True, exist_ok=True)
        for name, mask in masks.items():
            mask.save(args.save_masks / f"{name}.png")
    print(json.dumps(result) if args.json else describe(result))
    if args.output and not args.json:
        print(f"Picture saved to {args.output}")


def check_output(output: Path, *photos: str) -> None:
    if not output.parent.is_dir():
        raise ValueError(f"{output}: the folder {output.parent} does not exist")
    if output.exists() and any(Path(photo).exists() and output.samefile(photo) for photo in photos):
        raise ValueError(f"{output}: the picture would overwrite a photo being compared")


def describe(result: "Result") -> str:
    if result["verdict"] == "not_comparable":
        return f"Not comparable. {result['reason']}"
    changes, alignment = result["changes"], result["alignment"]
    if changes:
        lines = [f"Changed: {len(changes)} change{'s' * (len(changes) > 1)}. Boxes are xmin, ymin, xmax, ymax."]
    else:
        lines = [f"Unchanged. The best candidate scored {result['top_score']:.2f}."]
    for number, change in enumerate(changes, 1):
        before, after = (list(box.values()) for box in (change["box_before"], change["box_after"]))
        lines.append(
            f"{number:3}. {change['kind'] or 'changed':8}  score {change['score']:.2f}  before {before}  after {after}"
        )
    lines.append(
        f"Compared {alignment['overlap_before']:.0%} of the before photo with {alignment['overlap_after']:.0%} of the"
        f" after photo, for changes down to {result['min_size']} px."
    )
    if alignment["matrix"] is None:
        lines.append("No homography fits these views, so the place of a missing object is approximate.")
    return "\n".join(lines)
