"""Fine-tunes a checkpoint on a user's labelled pairs, from the first check to the comparison with where it began."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..data.sources import Pairs
from ..io.files import check_new_or_begun, read_recipe
from ..models.base import DetectorModel
from ..models.bundled import model_digest
from ..models.configuration import DetectorConfig
from .architectures import architecture_of
from .loop import build_accelerator, logger, train
from .rehearsal import RehearsedBatches, folder_of, general_pairs
from .settings import TrainingSettings
from .sites import move_threshold_into_weights, with_fallback, without_fallback
from .split import Split
from .state import Figures
from .survey import USUAL_GROUP_SHARE, needed_working_size
from .validation import Validation

SEEING_AP = 0.5
REHEARSED_PHOTOS, SITE_EXAMPLES = 24, 100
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
    begun = read_recipe(output)
    # A resumed run must hold out the same pairs as before, or it would validate on some that it has learned.
    group_share = begun.get("group_share") if begun else USUAL_GROUP_SHARE
    split = Split(pairs, validation_pairs, seed, group_share)
    validation = Validation(split.held_out, config.threshold)
    start = validation.at_own_threshold(model)
    # A larger working size costs general ability, so it is only for changes that the model cannot see.
    sees_them = start.get("pair_ap", 1) >= SEEING_AP
    usual_size = config.working_size if sees_them else needed_working_size(config, split.surveyed)
    working_size = working_size or begun.get("working_size") or usual_size
    recipe = run_recipe(model, split, settings, batch_size=batch_size, seed=seed, working_size=working_size)
    if accelerator.is_main_process:
        logger.info("validating on %d pairs; the working size is %d px", len(split.held_out), working_size)

    keeps_ability, original = architecture_of(config).keeps_ability, deepcopy(model)
    if keeps_ability:
        general_check = Validation(general_pairs(), config.threshold)
        start["general_f1"] = general_check.at_own_threshold(model)["pair_f1"]
        general_model = without_fallback(model)

    adapt_config(config, split, working_size)
    batches = split.batches(config, batch_size, seed)
    # Scenes that are new to the model need all its freedom to learn, and its fallback serves the others.
    # Pasted changes are no new kind of scene, however many the model misses.
    rehearses = keeps_ability and (sees_them or split.is_synthesised)
    settings = replace(settings, keeps_statistics=rehearses)
    with folder_of(pair.before for pair in split.examples(REHEARSED_PHOTOS * rehearses)) as folder:
        source = RehearsedBatches(batches, model, Path(folder), seed) if rehearses else batches
        state = train(model, source, output, settings, validation.recalibrated, recipe)

    tuned, final_model = dict(state.figures), state.best_model()
    if keeps_ability:
        move_threshold_into_weights(final_model, original.config.threshold)
        examples = split.examples(SITE_EXAMPLES), split.held_out_examples(SITE_EXAMPLES)
        final_model = with_fallback(final_model, general_model, *examples)
        tuned |= validation.at_own_threshold(final_model)
        tuned["general_f1"] = general_check.at_own_threshold(final_model)["pair_f1"]
    keeps_start = tuned["quality"] < start["quality"]
    if accelerator.is_main_process:
        state.write_model(original if keeps_start else final_model)
    accelerator.wait_for_everyone()
    return Tuning(
        pairs=None if split.kept is None else len(split.kept),
        validation_pairs=len(split.held_out),
        held_out_by=split.holdout.grouping if split.holdout else None,
        working_size=working_size,
        steps=state.step,
        minutes=state.seconds / 60,
        start=start,
        tuned=tuned,
        keeps_start=keeps_start,
        terms=sorted({license for row in split.surveyed for license in row.terms}),
    )


def run_recipe(model: DetectorModel, split: Split, settings: TrainingSettings, **choices: int) -> dict[str, Any]:
    """All that a run must be resumed with."""
    sources = {"model": model_digest(model), "data": split.digest, "streaming": split.kept is None}
    recorded = {name: getattr(settings, name) for name in RECORDED_SETTINGS}
    return sources | choices | {"group_share": split.group_share} | recorded


def adapt_config(config: DetectorConfig, split: Split, working_size: int) -> None:
    config.working_size, config.pixels_are_fallback = working_size, True
    if any(row.needed_sides for row in split.surveyed):
        config.learned_kinds = any(row.has_kinds for row in split.surveyed)
