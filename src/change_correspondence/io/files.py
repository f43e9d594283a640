"""Reading users' text files, and writing outputs so that a kill or a second run loses nothing."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import from_path

RECIPE_FILE = "recipe.json"
RECIPE_FORMAT = 1  # of the recipe and the rest of its folder; a recipe that names no format has format 1
PARTIAL = ".partial"


def read_text(path: Path) -> str:
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    # Any bytes can be read as Windows-1252, but Western words never have three accented letters in a row.
    if text is None or (text.encoding == "cp1252" and re.search(r"[^\x00-\x7f]{3}", str(text))):
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return str(text).removeprefix("\ufeff")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to. It takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        yield partial
        with open(partial, "rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A folder to fill, whose files appear in `folder` only once all are whole. It never replaces anything.

    An empty `folder` that exists is kept, with its permissions. What a kill leaves behind is in plain sight,
    and the next run clears it.
    """
    folder = folder.resolve()
    partial = (
        folder / f"unfinished{PARTIAL}" if folder.is_dir() else folder.with_name(f"{folder.name}.unfinished{PARTIAL}")
    )
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        if partial.parent != folder:
            partial.rename(folder)
        elif list(folder.iterdir()) != [partial]:
            raise FileExistsError(f"{folder} already exists; choose a new output folder")
        else:
            for path in partial.iterdir():
                path.rename(folder / path.name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def digest(*contents: bytes) -> str:
    """Stands for something large in a recipe."""
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def check_format(source: Path | str, found: int, newest: int) -> None:
    if found > newest:
        raise ValueError(f"{source} was written by a later release of change-correspondence; upgrade to open it")


def read_recipe(folder: Path) -> dict[str, Any]:
    """The settings that the job in `folder` was begun with; empty if there is no job."""
    path = folder / RECIPE_FILE
    if not path.is_file():
        return {}
    try:
        recipe = json.loads(path.read_bytes())
        found = int(recipe.pop("format", 1))
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged; choose a new output folder") from error
    check_format(path, found, RECIPE_FORMAT)
    return recipe


def check_resumable(folder: Path, recipe: Mapping[str, Any]) -> None:
    """Refuse a folder that holds anything but a job begun with the same `recipe`.

    Older jobs still resume when a release adds to the recipe: a setting that is not stored counts as None, and a
    digest that is not stored is not compared.
    """
    if stored := read_recipe(folder):
        wanted = json.loads(json.dumps(recipe))
        names = [name for name in stored | wanted if name in stored or not name.endswith("_digest")]
        if differing := [name for name in names if stored.get(name) != wanted.get(name)]:
            changes = ", ".join(f"{name} {stored.get(name)} (now {wanted.get(name)})" for name in differing)
            raise FileExistsError(f"{folder} was begun with {changes}; repeat that, or choose a new output folder")
    check_new_or_begun(folder)


def check_new(folder: Path) -> None:
    if folder.exists() and any(not path.name.endswith(PARTIAL) for path in folder.iterdir()):
        raise FileExistsError(f"{folder} already exists; choose a new output folder")


def check_new_or_begun(folder: Path) -> None:
    names = [path.name for path in folder.iterdir() if not path.name.endswith(PARTIAL)] if folder.exists() else []
    if names and RECIPE_FILE not in names:
        raise FileExistsError(f"{folder} already exists and holds nothing to resume; choose a new output folder")


def begin_or_resume(folder: Path, recipe: Mapping[str, Any]) -> None:
    check_resumable(folder, recipe)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / RECIPE_FILE).exists():
        with replacing(folder / RECIPE_FILE) as path:
            path.write_text(json.dumps({"format": RECIPE_FORMAT, **recipe}, indent=2) + "\n")
