"""Writes exactly the files that a Hub repo gets."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from itertools import chain, islice
from pathlib import Path

from ..data.parquet import shard_path, write_shard
from ..data.rows import Row, encode_pair, file_bytes
from ..data.sources import Pairs, open_splits
from ..data.storage import named_pair
from ..io.files import RECIPE_FILE, digest
from ..io.privacy import shareable
from ..models.base import DetectorModel
from ..result import SIDES
from ..training.state import is_unfinished
from .cards import (
    PACKAGE,
    PROJECT_FILES,
    copy_model_card,
    keep_own_dataset_card,
    write_card,
    write_dataset_card,
)

DISTRIBUTION = "change-correspondence"
REMOTE_MODULE = "change_correspondence_remote"
WHEEL_RECORDS = ("METADATA", "WHEEL", "entry_points.txt", "LICENSE")
SHARD_ROWS = 500


def stage_model(model: DetectorModel, source: str | None, folder: Path) -> None:
    """The weights and card, and a file that lets `trust_remote_code=True` find the installed package."""
    if source and is_unfinished(Path(source)):
        raise ValueError(f"{source} is only partly trained: run its `train` command again to finish it")
    model.save_pretrained(folder)
    classes = {
        "AutoConfig": type(model.config).__name__,
        "AutoModel": type(model).__name__,
        "AutoProcessor": "ChangeCorrespondenceProcessor",
        "pipeline": "ChangeCorrespondencePipeline",
    }
    imports = "".join(f"from change_correspondence import {name}\n" for name in classes.values())
    (folder / f"{REMOTE_MODULE}.py").write_text(f'"""The code is in the {DISTRIBUTION} package."""\n\n{imports}')
    places = {role: f"{REMOTE_MODULE}.{name}" for role, name in classes.items()}
    # Under the task's own name, this entry would demand remote code even from those who imported the package.
    pipelines = {f"{DISTRIBUTION}-remote": {"impl": places.pop("pipeline"), "pt": ["AutoModel"], "type": "image"}}
    config = json.loads((folder / "config.json").read_bytes()) | {"auto_map": places, "custom_pipelines": pipelines}
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    copy_model_card(folder, model.config, source)
    if source:
        copy_licences(source, folder)


def stage_dataset(source: str, folder: Path) -> None:
    """Parquet shards whose photos have no metadata, and so no location."""
    sizes = {}
    for name, pairs in open_splits(source, streaming=True).items():
        split = re.sub(r"\W", "_", name)  # `datasets` loads no other names
        if split in sizes or split.lower() == "all":
            raise ValueError(f"{source}: the Hub cannot take a split named {name} here; rename it")
        rows = without_metadata(pairs)
        shards = (chain([first], islice(rows, SHARD_ROWS - 1)) for first in rows)
        sizes[split] = sum(write_shard(shard, shard_path(folder, split, number)) for number, shard in enumerate(shards))
    if (recipe := Path(source, RECIPE_FILE)).is_file():
        planned = json.loads(recipe.read_bytes())
        if sum(sizes.values()) < (total := planned["pairs"] + planned["validation_pairs"]):
            raise ValueError(f"{source} has {sum(sizes.values())} of its {total} pairs: finish `synthesize` first")
    write_dataset_card(folder, sizes)
    keep_own_dataset_card(folder, source)
    copy_licences(source, folder)


def copy_licences(source: str, folder: Path) -> None:
    for path in Path(source).glob("licen[cs]e*", case_sensitive=False):
        if path.is_file():
            shutil.copyfile(path, folder / path.name)


def without_metadata(pairs: Pairs) -> Iterator[Row]:
    for index, row in enumerate(pairs.rows):
        pair = named_pair(row, pairs.name, index)
        kept = {side: file for side in SIDES if is_bare_jpeg(file := file_bytes(row[side]))}
        if pair.flow is not None:
            kept["flow"] = file_bytes(row["flow"])
        pair.id, pair.source = without_folders(pair.id), without_folders(pair.source)
        credits = [credit | {"photo": without_folders(credit["photo"])} for credit in row.get("credits") or ()]
        yield encode_pair(pair, encoded=kept) | {"credits": credits or None}


def without_folders(name: str) -> str:
    """A digest stands for the folders, so that photos of one name stay apart."""
    short = shareable(name) if name else name
    return name if short == name else f"{digest(name.encode(errors='replace'))[:8]}_{short}"


def is_bare_jpeg(file: bytes) -> bool:
    """Such a file is kept as it is. Any other is written anew from its pixels, without loss."""
    has_plain_start = file.startswith(b"\xff\xd8\xff\xe0\x00\x10JFIF")  # a header too short to hold a thumbnail
    # Compressed pixels never contain these markers. Phones append clips and positions after the end marker.
    has_other_segments = re.search(rb"\xff[\xe0-\xef\xfe]", file[4:])
    return has_plain_start and not has_other_segments and file.find(b"\xff\xd9") == len(file) - 2


def stage_space(folder: Path, model: str | None) -> None:
    """The demo with a wheel of the installed package. `model` is a Hub name."""
    shutil.copyfile(PROJECT_FILES / "demo/app.py", folder / "app.py")
    needs = [line for line in metadata.requires(DISTRIBUTION) or () if "extra ==" not in line]
    (folder / "requirements.txt").write_text("\n".join(needs) + "\n")
    if model:
        (folder / "model.txt").write_text(model + "\n")
    write_card(folder, "space.md", gradio=metadata.version("gradio"), model=model)
    pack_wheel(folder)


def pack_wheel(folder: Path) -> None:
    """From the files in use, as an installed package has no sources to build from."""
    installed = metadata.distribution(DISTRIBUTION)
    with tempfile.TemporaryDirectory() as scratch:
        root, unwanted = Path(scratch), shutil.ignore_patterns("__pycache__", ".*")
        for package in PACKAGE, PACKAGE.with_name(f"{PACKAGE.name}_cli"):
            shutil.copytree(package, root / package.name, ignore=unwanted)
        for name in "hub_cards", "demo":
            shipped = root / PACKAGE.name / "shipped" / name
            shutil.copytree(PROJECT_FILES / name, shipped, ignore=unwanted, dirs_exist_ok=True)
        for file in installed.files or ():
            if file.parts[0].endswith(".dist-info") and file.name in WHEEL_RECORDS:
                (root / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(str(file.locate()), root / file)
        subprocess.run([sys.executable, "-m", "wheel", "pack", root, "-d", folder], check=True, capture_output=True)
