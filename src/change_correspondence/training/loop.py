"""One Accelerate training loop, with checkpoints and resume."""

import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import cv2
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader, Dataset
from transformers import PreTrainedModel
from transformers.utils.logging import disable_progress_bar

from .settings import TrainingSettings

logger = logging.getLogger(__name__)
STATE_FILE = "training_state.pt"


def log_progress() -> None:
    """Set up a training process: progress on stderr, and no thread pool beside each data worker."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    disable_progress_bar()
    cv2.setNumThreads(1)


def train(model: PreTrainedModel, batches: Dataset, output: str | Path, settings: TrainingSettings) -> None:
    """Train on `batches[0]`, `batches[1]`, ..., dealt in turn to the processes, resuming from `output` if it can.

    `output` gets the running average of the weights as a `from_pretrained` folder, and the state to resume from.
    """
    output, accelerator = Path(output), Accelerator()
    if not (output / STATE_FILE).exists() and (output / "config.json").exists():
        raise FileExistsError(f"{output} holds a model but no run to resume; choose another output folder")
    model.to(accelerator.device).train()

    def update_average(old: torch.Tensor, new: torch.Tensor, count: torch.Tensor | int) -> torch.Tensor:
        return (
            old.lerp(new, max(1 / settings.average_over_steps, 9 / (int(count) + 10)))
            if old.is_floating_point()
            else new
        )

    average = AveragedModel(model, avg_fn=update_average, use_buffers=True)
    optimizers = settings.optimizers(model)
    full_rates = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    parts: list[Any] = [model, average, *optimizers]
    first_step = 0
    if (output / STATE_FILE).exists():
        state = torch.load(output / STATE_FILE, map_location="cpu", weights_only=True)
        first_step = state["step"]
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        logger.info("resuming from step %d", first_step)

    def save(step: int) -> None:
        output.mkdir(parents=True, exist_ok=True)
        state = {"step": step, "settings": asdict(settings), "parts": [part.state_dict() for part in parts]}
        torch.save(state, output / f"{STATE_FILE}.partial")
        (output / f"{STATE_FILE}.partial").replace(output / STATE_FILE)  # a kill leaves the last state whole
        cast(PreTrainedModel, average.module).save_pretrained(output)

    wrapped, *optimizers = accelerator.prepare(model, *optimizers)
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    processes = accelerator.num_processes
    indices = range(first_step * processes + accelerator.process_index, settings.steps * processes, processes)
    loader = DataLoader(batches, batch_size=None, sampler=indices, num_workers=settings.workers)
    losses, started = [], time.monotonic()
    for step, batch in enumerate(loader, first_step):
        for group, rate in zip(groups, full_rates, strict=True):
            group["lr"] = rate * settings.rate_factor(step)
        loss = wrapped(**send_to_device(batch, accelerator.device)).loss
        accelerator.backward(loss)
        if settings.max_gradient_norm:
            accelerator.clip_grad_norm_(model.parameters(), settings.max_gradient_norm)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        average.update_parameters(model)
        losses.append(loss.detach())
        if (step + 1) % settings.save_every == 0 and accelerator.is_main_process:
            mean_loss, pace = torch.stack(losses).mean().item(), (time.monotonic() - started) / len(losses)
            logger.info("step %d of %d: loss %.4f, %.2f s a step", step + 1, settings.steps, mean_loss, pace)
            save(step + 1)
            losses, started = [], time.monotonic()
    if accelerator.is_main_process:
        save(max(first_step, settings.steps))
    accelerator.wait_for_everyone()
