"""`publish`: a model, dataset or the demo to the Hugging Face Hub."""

import argparse
import os
import tempfile
from pathlib import Path

from .options import Commands, add_command, model_from, require_new


def add_parser(commands: Commands) -> None:
    parser = add_command(commands, "publish", "upload a model, a dataset or the demo to the Hugging Face Hub", run)
    add = parser.add_argument
    add("kind", choices=("model", "dataset", "space"))
    add("source", nargs="?", metavar="SOURCE", help="a checkpoint, labelled pairs, or the Hub model that a Space runs")
    add("--repo", metavar="USER/NAME", help="the repo to create")
    add("--dry-run", type=Path, metavar="FOLDER", help="write what would be uploaded to a new folder, and stop")
    add("--public", action="store_true", help="a new repo is private without this")
    add("--update", action="store_true", help="replace the files of a repo that exists")


def run(args: argparse.Namespace) -> None:
    if not args.repo and not args.dry_run:
        raise ValueError("give --repo to upload, or --dry-run to see the files")
    if args.kind == "dataset" and not args.source:
        raise ValueError("give the dataset to publish")
    if args.kind == "space" and args.source and os.path.exists(args.source):
        raise ValueError(f"a Space loads its model from the Hub: publish {args.source} first, and give that name")
    if args.dry_run:
        require_new(args.dry_run)

    from change_correspondence.hub.upload import check_destination, upload
    from change_correspondence.io.files import new_folder

    if args.dry_run:
        with new_folder(args.dry_run) as folder:
            stage(args, folder)
        print(f"Nothing was uploaded. The files are in {args.dry_run}")
        return
    check_destination(args.repo, args.kind, args.update)
    with tempfile.TemporaryDirectory() as scratch:
        stage(args, Path(scratch))
        print(f"Published to {upload(Path(scratch), args.repo, args.kind, args.public, args.update)}")


def stage(args: argparse.Namespace, folder: Path) -> None:
    from change_correspondence.hub.staging import stage_dataset, stage_model, stage_space

    if args.kind == "model":
        stage_model(model_from(args.source), args.source, folder)
    elif args.kind == "dataset":
        stage_dataset(args.source, folder)
    else:
        stage_space(folder, args.source)
