"""`detect`: compare two photos, or many pairs."""

import argparse
import json
import os
from pathlib import Path

from .detect_many import run_many
from .options import Commands, add_command, add_pipeline_options, at_least, comparer_from, exit_code, require_new


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "detect", "list the objects added, removed or replaced between photos", run)
    add = parser.add_argument
    add("before", metavar="BEFORE", help="the earlier photo, as a path or URL; a folder of them; or a CSV of pairs")
    add("after", metavar="AFTER", nargs="?", help="the later photo, or a folder of them")
    add("--json", action="store_true", help="print each result as a line of JSON, and nothing else")
    add("--output", type=Path, metavar="PATH", help="one pair: a picture; many: a folder for results and a report")
    add("--match", choices=("content", "name"), default="content", help="how two folders are paired (content)")
    add("--title", help="of the report")
    add("--exit-code", action="store_true", help="exit with 0 if unchanged, 1 if changed, 3 if not comparable")
    add("--batch-size", type=at_least(1), default=8, metavar="N", help="of many pairs, how many go together (8)")
    add("--show-masks", action="store_true", help="tint the changed pixels in the picture")
    add("--save-masks", type=Path, metavar="FOLDER", help="a new folder for before.png and after.png")
    add_pipeline_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.after is None and Path(args.before).suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise ValueError("give two photos, two folders, a photo and a folder, or a CSV of pairs")
    if args.after is None or os.path.isdir(args.before) or os.path.isdir(args.after):
        return run_many(args)
    if args.output:
        check_output(args.output, args.before, args.after, *(x for x in args.ignore or () if isinstance(x, str)))
    elif args.show_masks:
        raise ValueError("--show-masks needs --output, the picture to show them in")
    if args.save_masks:
        require_new(args.save_masks)

    from change_correspondence.drawing import draw
    from change_correspondence.io.downloads import is_url
    from change_correspondence.io.images import load_image, save_image
    from change_correspondence.reports.words import describe

    # A URL is fetched once, as it may give another photo the next time.
    photos = [load_image(name) if is_url(name) else name for name in (args.before, args.after)]
    result = comparer_from(args)(photos, return_masks=bool(args.show_masks or args.save_masks))
    masks = result.pop("masks", {})
    if args.output:
        save_image(draw(photos[0], photos[1], result | {"masks": masks} if args.show_masks else result), args.output)
    if args.save_masks:
        args.save_masks.mkdir(parents=True, exist_ok=True)
        for name, mask in masks.items():
            save_image(mask, args.save_masks / f"{name}.png")
    print(json.dumps(result) if args.json else describe(result))
    if args.output and not args.json:
        print(f"Picture saved to {args.output}")
    return exit_code({result["verdict"]}, args.exit_code)


def check_output(output: Path, *photos: str) -> None:
    if not output.parent.is_dir():
        raise ValueError(f"{output}: the folder {output.parent} does not exist")
    if output.exists() and any(Path(photo).exists() and output.samefile(photo) for photo in photos):
        raise ValueError(f"{output}: the picture would overwrite one of the inputs")
