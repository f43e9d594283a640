"""Fine-tunes a checkpoint on a user's labelled pairs, from the first check to the comparison with where it began."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.random import Generator
from torch.utils.data import Subset
from tqdm import tqdm

from ..data.rows import Row
from ..data.schema import LabelledPair
from ..data.sources import Pairs, StreamedPairs
from ..data.storage import StoredPairs, named_pair
from ..io.files import check_new_or_begun, digest, read_recipe
from ..models.base import DetectorModel
from ..models.bundled import model_digest
from ..models.configuration import DetectorConfig
from .architectures import architecture_of
from .batches import LabelledBatches, StreamedBatches
from .loop import build_accelerator, logger, train
from .preparation import SPARE_RESOLUTION, prepared
from .rehearsal import RehearsedBatches, folder_of, general_pairs
from .settings import TrainingSettings
from .sites import with_fallback, without_fallback
from .state import Figures
from .survey import MOST_HELD_OUT, Holdout, choose_holdout, needed_working_size, survey
from .validation import Validation
from .variation import varied

SURVEYED_OF_A_STREAM = 500
SEEING_AP = 0.5
REHEARSED_PHOTOS, SITE_EXAMPLES = 24, 100
MOST_VALIDATED = 1000
CACHE_BYTES = 2**29
BYTES_A_PIXEL = 18  # two photos, four masks and the flow
# Those that decide what a run learns, so that it must be resumed with the same.
RECORDED_SETTINGS = (
    "steps",
    "learning_rate",
    "backbone_learning_rate",
    "optimizer",
    "weight_decay",
    "max_gradient_norm",
    "warmup_steps",
    "decay_share",
    "halve_at",
    "average_over_steps",
    "max_minutes",
    "accumulation",
    "mixed_precision",
    "validations",
)


@dataclass
class Tuning:
    """What a run did. `pairs` is None for a stream."""

    pairs: int | None
    validation_pairs: int
    held_out_by: str | None
    working_size: int
    steps: int
    minutes: float
    start: Figures
    tuned: Figures
    keeps_start: bool  # because it did better than the tuned model
    terms: list[str]


def tuning_settings(config: DetectorConfig, **options: Any) -> TrainingSettings:
    """The architecture's own optimiser and rate, apart from the `options` that are not None."""
    given = {name: value for name, value in options.items() if value is not None}
    usual: dict[str, Any] = {"steps": None, "warmup_steps": 20, "average_over_steps": 50, "save_every": 100}
    return TrainingSettings(**usual | architecture_of(config).tuning_settings(given.get("learning_rate")) | given)


def fine_tune(
    model: DetectorModel,
    pairs: Pairs,
    validation_pairs: Pairs | None,
    output: Path,
    settings: TrainingSettings,
    batch_size: int = 8,
    seed: int = 0,
    working_size: int | None = None,
) -> Tuning:
    """Without `validation_pairs`, some of `pairs` are held out. Without `working_size`, the labels decide it."""
    if working_size and not architecture_of(model.config).takes_any_size:
        raise ValueError("a working size is for the default architecture; the others keep their own")
    check_new_or_begun(output)
    accelerator, config = build_accelerator(settings, output), model.config
    rows = islice(pairs.rows, SURVEYED_OF_A_STREAM) if isinstance(pairs, StreamedPairs) else pairs.rows
    surveyed = survey(tqdm(rows, "Checking", unit="pair", disable=None, leave=False), pairs.name)
    holdout = None if validation_pairs else choose_holdout(surveyed, seed)
    held_out = picked(validation_pairs or pairs, holdout.indices if holdout else None)
    checked = [] if holdout else survey(held_out.rows, held_out.name)  # a holdout was surveyed with the rest
    validation = Validation(held_out, config.threshold)
    start = validation.at_own_threshold(model)
    begun_with = read_recipe(output)
    # A larger working size costs general ability, so it is only for changes that the model cannot see.
    sees_them = start.get("pair_ap", 1) >= SEEING_AP
    usual_size = config.working_size if sees_them else needed_working_size(config, surveyed)
    working_size = working_size or begun_with.get("working_size") or usual_size
    recipe = {
        "model": model_digest(model),
        "data": digest(*(f"{row.labels}{row.groups}".encode() for row in surveyed + checked)),
        "streaming": isinstance(pairs, StreamedPairs),
        "batch_size": batch_size,
        "seed": seed,
        "working_size": working_size,
        **{name: getattr(settings, name) for name in RECORDED_SETTINGS},
    }
    if accelerator.is_main_process:
        logger.info("validating on %d pairs; the working size is %d px", len(held_out), working_size)
    keeps_ability, original = architecture_of(config).keeps_ability, deepcopy(model)
    if keeps_ability:
        general_check = Validation(general_pairs(), config.threshold)
        start["general_f1"] = general_check.at_own_threshold(model)["pair_f1"]
        general_model = without_fallback(model)

    config.working_size, config.pixels_are_fallback = working_size, True
    if any(row.needed_sides for row in surveyed):
        config.learned_kinds = any(row.has_kinds for row in surveyed)
    if isinstance(pairs, StreamedPairs):
        batches: LabelledBatches = StreamedBatches(
            config, partial(kept_rows, pairs, holdout), batch_size, seed, partial(draw_row, config, pairs.name)
        )
    else:
        kept = sorted(set(range(len(pairs))) - set(holdout.indices if holdout else ()))
        batches = LabelledBatches(config, kept, batch_size, seed, CachedPairs(config, pairs))
    # Scenes that are new to the model need all its freedom to learn, and its fallback serves the others.
    rehearses = keeps_ability and sees_them
    settings = replace(settings, keeps_statistics=rehearses)
    with folder_of(pair.before for pair in spread(pairs, holdout, REHEARSED_PHOTOS * rehearses)) as folder:
        source = RehearsedBatches(batches, model, Path(folder), seed) if rehearses else batches
        state = train(model, source, output, settings, validation.recalibrated, recipe)

    tuned, final_model = dict(state.figures), state.best_model()
    if keeps_ability:
        examples = spread(pairs, holdout, SITE_EXAMPLES)
        final_model = with_fallback(final_model, general_model, examples, spread(held_out, None, SITE_EXAMPLES))
        tuned["general_f1"] = general_check.at_own_threshold(final_model)["pair_f1"]
    keeps_start = tuned["quality"] < start["quality"]
    if accelerator.is_main_process:
        state.write_model(original if keeps_start else final_model)
    accelerator.wait_for_everyone()
    return Tuning(
        None if isinstance(pairs, StreamedPairs) else len(batches.items),
        len(held_out),
        holdout.grouping if holdout else None,
        working_size,
        state.step,
        state.seconds / 60,
        start,
        tuned,
        keeps_start,
        sorted({license for row in surveyed for license in row.terms}),
    )


def picked(pairs: Pairs, indices: Sequence[int] | None) -> StoredPairs:
    """The pairs at `indices`, or else the first. Those of a stream have to stay in memory, so they are fewer."""
    if isinstance(pairs, StreamedPairs):
        wanted = set((indices or range(MOST_HELD_OUT))[:MOST_HELD_OUT])
        rows: Any = [row for index, row in enumerate(islice(pairs.rows, max(wanted) + 1)) if index in wanted]
    else:
        rows = Subset(pairs.rows, (indices or range(len(pairs)))[:MOST_VALIDATED])  # type: ignore[arg-type]
    return StoredPairs(rows, pairs.name)


def spread(pairs: Pairs, holdout: Holdout | None, count: int) -> Iterator[LabelledPair]:
    """Up to `count` of the pairs that are not held out, from all over the set, or from the start of a stream."""
    if isinstance(pairs, StreamedPairs):
        rows = (row for row in pairs.rows if not (holdout and holdout.holds(row)))
        return (named_pair(row, pairs.name, 0) for row in islice(rows, count))
    kept = sorted(set(range(len(pairs))) - set(holdout.indices if holdout else ()))
    return (pairs[index] for index in kept[:: 1 + (len(kept) - 1) // max(1, count)][:count])


def kept_rows(pairs: StreamedPairs, holdout: Holdout | None, seed: int) -> Iterator[Row]:
    return (row for row in pairs.shuffled_rows(seed) if not (holdout and holdout.holds(row)))


def draw_row(config: DetectorConfig, name: str, rng: Generator, row: Row) -> LabelledPair:
    return varied(config, rng, prepared(config, named_pair(row, name, 0)))


class CachedPairs:
    """Draws pairs by their index. A small set is decoded and aligned only once."""

    def __init__(self, config: DetectorConfig, pairs: StoredPairs) -> None:
        self.config, self.pairs, self.cache = config, pairs, dict[int, LabelledPair]()
        self.room = CACHE_BYTES // (BYTES_A_PIXEL * (SPARE_RESOLUTION * config.working_size) ** 2)

    def __call__(self, rng: Generator, index: int) -> LabelledPair:
        pair = self.cache.get(index) or prepared(self.config, self.pairs[index])
        if len(self.cache) < self.room:
            self.cache[index] = pair
        return varied(self.config, rng, pair)
