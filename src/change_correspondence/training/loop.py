"""One Accelerate training loop, with validation, checkpoints and resume."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import broadcast, send_to_device
from torch.utils.data import DataLoader, Dataset
from transformers import PreTrainedModel
from transformers.utils.logging import disable_progress_bar

from ..io.files import begin_or_resume, check_resumable
from .settings import TrainingSettings
from .state import Figures, RunState

logger = logging.getLogger(__package__)
LOGGED = ("loss", "pair_f1", "pair_ap", "threshold")
ENDLESS = 2**62
SAVE_AT_LEAST_EVERY_SECONDS = 300


def log_progress() -> None:
    """Set up a training process: progress on stderr, and no thread pool beside each data worker."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logger.setLevel(logging.INFO)
    disable_progress_bar()
    cv2.setNumThreads(1)


def build_accelerator(settings: TrainingSettings, output: Path) -> Accelerator:
    accelerator = Accelerator(
        mixed_precision=settings.mixed_precision,
        gradient_accumulation_steps=settings.accumulation,
        log_with=list(settings.trackers) or None,
        project_dir=output,
        # A batch with no change need not reach every weight.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    if len(accelerator.log_with) < len(set(settings.trackers)):  # Accelerate would pass over it in silence
        raise ValueError(f"not every tracker is installed: {', '.join(settings.trackers)}")
    return accelerator


def train(
    model: PreTrainedModel,
    batches: Dataset,
    output: str | Path,
    settings: TrainingSettings,
    validate: Callable[[PreTrainedModel], Figures] | None = None,
    recipe: Mapping[str, Any] | None = None,
) -> RunState:
    """Train on `batches[0]`, `batches[1]`, ..., dealt in turn to the processes, resuming from `output` if it can.

    `output` gets a running average of the weights as a `from_pretrained` folder. With `validate`, that is the one
    of the highest `quality`, and it takes the `threshold` found for it. A run begun with another `recipe` is refused.
    """
    output = Path(output)
    accelerator = build_accelerator(settings, output)
    recipe = {"architecture": model.config.model_type, "processes": accelerator.num_processes, **(recipe or {})}
    check_resumable(output, recipe)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        begin_or_resume(output, recipe)
    state = RunState(model.float().to(accelerator.device).train(), settings.average_over_steps, output)
    for layer in model.modules() if settings.keeps_statistics else ():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eval()
    optimizer = settings.build_optimizer(model)
    full_rates = [group["lr"] for group in optimizer.param_groups]
    state.parts["optimizer"] = optimizer
    if accelerator.scaler:
        state.parts["scaler"] = accelerator.scaler
    state.resume()
    if state.step and accelerator.is_main_process:
        logger.info("found a run at step %d", state.step)
    wrapped, optimizer = accelerator.prepare(model, optimizer)
    accelerator.init_trackers("logs")

    losses: list[torch.Tensor] = []
    stream = own_batches(batches, state.step, settings, accelerator)
    clock, saved_at = time.monotonic(), state.seconds
    while (progress := settings.progress(state.step, state.seconds)) < 1:
        for group, rate in zip(optimizer.param_groups, full_rates, strict=True):
            group["lr"] = rate * settings.rate_factor(state.step, progress)
        losses += take_step(wrapped, optimizer, stream, settings, accelerator)
        # All processes follow one clock, so that they stop at the same step.
        elapsed = torch.tensor(time.monotonic() - clock, device=accelerator.device)
        clock = time.monotonic()
        state.advance(broadcast(elapsed).item())

        now = settings.progress(state.step, state.seconds)
        ends_a_stage = now >= 1 or (validate and int(now * settings.validations) > int(progress * settings.validations))
        is_overdue = state.seconds - saved_at > SAVE_AT_LEAST_EVERY_SECONDS
        if ends_a_stage or is_overdue or state.step % settings.save_every == 0:
            figures = {"loss": accelerator.reduce(torch.stack(losses).mean(), "mean").item()}
            if not torch.tensor(figures["loss"]).isfinite():
                raise ValueError(f"the loss is not finite at step {state.step}; try a lower learning rate")
            broadcast([*model.buffers(), *state.average.buffers()])  # batch statistics differ between processes
            if validate and ends_a_stage:
                figures |= validate(state.average)
                state.keep_if_best(figures)
            accelerator.log(figures, state.step)
            if accelerator.is_main_process:
                summary = ", ".join(f"{name} {value:.3f}" for name, value in figures.items() if name in LOGGED)
                logger.info(f"step {state.step}, {min(now, 1):.0%} in {state.seconds / 60:.1f} min: {summary}")
                state.save()
            losses, saved_at = [], state.seconds
    if accelerator.is_main_process and not state.has_model_files():  # a finished run whose model was deleted
        state.save()
    for tracker in accelerator.trackers:
        tracker.finish()
    accelerator.wait_for_everyone()
    return state


def own_batches(batches: Dataset, step: int, settings: TrainingSettings, accelerator: Accelerator) -> Iterator[Any]:
    """This process's share, from `step` on."""
    processes, accumulation = accelerator.num_processes, accelerator.gradient_accumulation_steps
    first = step * accumulation * processes + accelerator.process_index
    end = settings.steps * accumulation * processes if settings.steps else ENDLESS
    is_gpu = accelerator.device.type == "cuda"
    loader = DataLoader(
        batches, None, sampler=range(first, end, processes), num_workers=settings.workers, pin_memory=is_gpu
    )
    return (send_to_device(batch, accelerator.device, non_blocking=is_gpu) for batch in loader)


def take_step(
    model: Any, optimizer: Any, stream: Iterator[Any], settings: TrainingSettings, accelerator: Accelerator
) -> list[torch.Tensor]:
    losses = []
    for _ in range(accelerator.gradient_accumulation_steps):
        with accelerator.accumulate(model):
            loss = model(**next(stream)).loss
            accelerator.backward(loss)
        losses.append(loss.detach())
    if settings.max_gradient_norm:
        accelerator.clip_grad_norm_(model.parameters(), settings.max_gradient_norm)
    optimizer.step()
    optimizer.zero_grad()
    return losses
