"""Fills the templates of `hub_cards/`."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import DatasetCard, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from jinja2 import Environment, StrictUndefined

from ..io.files import read_text, replacing
from ..models.bundled import DEFAULT_CHECKPOINT
from ..models.configuration import DetectorConfig

PACKAGE = Path(__file__).parents[1]
# A wheel carries `hub_cards/` and `demo/` inside the package; a checkout has them at its top.
PROJECT_FILES = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
CARD_FILE = "README.md"
FIGURE_TITLES = {
    "pair_f1": "Pair F1",
    "precision": "Precision",
    "recall": "Recall",
    "pair_ap": "Pair AP",
    "wrong_changes_per_pair": "Wrong changes a pair",
    "threshold": "Threshold",
    "general_f1": "General pair F1",
}


def as_text(value: object) -> str:
    """Users' words, which Markdown must not act on."""
    return re.sub(r"([\\`*_\[\]<>|#&])", r"\\\1", " ".join(str(value).split()))


def public_name(name: str | Path) -> str:
    """A Hub name as it is, and a path without the folders above it."""
    return Path(name).resolve().name if Path(name).exists() else str(name)


def write_card(folder: Path, template: str, **facts: Any) -> None:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = as_text
    card = environment.from_string((PROJECT_FILES / "hub_cards" / template).read_text("utf-8")).render(facts)
    with replacing(folder / CARD_FILE) as path:
        path.write_text(card, "utf-8")


def write_model_card(
    folder: Path, config: DetectorConfig, start: str | None = None, data: Sequence[str] = (), tuning: Any = None
) -> None:
    """Without `tuning`, the card says that nothing was measured."""
    names = {"start": start and public_name(start), "data": " and ".join(map(public_name, data))}
    write_card(folder, "tuned_model.md", config=config, tuning=tuning, titles=FIGURE_TITLES, **names)


def own_card(source: str, kind: str) -> Path | None:
    """The card of a folder or of a Hub repo, if it has one."""
    if Path(source).exists():
        return card if (card := Path(source, CARD_FILE)).is_file() else None
    try:
        return Path(hf_hub_download(source, CARD_FILE, repo_type=kind))
    except EntryNotFoundError:
        return None


def keep_own_dataset_card(folder: Path, source: str) -> None:
    """The owner's words and licence replace those of our card in `folder`, which still says where the files are."""
    if path := own_card(source, "dataset"):
        card = DatasetCard(read_text(path))
        card.data.pop("dataset_info")  # it describes the old files
        card.data["configs"] = DatasetCard.load(folder / CARD_FILE).data["configs"]
        card.save(folder / CARD_FILE)


def copy_model_card(folder: Path, config: DetectorConfig, source: str | None) -> None:
    """The card of the checkpoint `source`, or if it has none, one that says so."""
    is_default = source is None or Path(source).resolve() == Path(DEFAULT_CHECKPOINT).resolve()
    card = PROJECT_FILES / "hub_cards/model.md" if is_default else own_card(str(source), "model")
    if card:
        shutil.copyfile(card, folder / CARD_FILE)
    else:
        write_model_card(folder, config)


def write_calibrated_card(folder: Path, config: DetectorConfig, source: str | None, report: str) -> None:
    copy_model_card(folder, config, source)
    with open(folder / CARD_FILE, "a", encoding="utf-8") as card:
        card.write(f"\n## Recalibrated\n\nThe figures above are at the old threshold.\n\n```\n{report}\n```\n")


def write_dataset_card(folder: Path, splits: Mapping[str, int], synthesis: Mapping[str, Any] | None = None) -> None:
    write_card(folder, "dataset.md", splits=splits, synthesis=synthesis)
