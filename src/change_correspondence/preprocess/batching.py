"""Groups prepared pairs for the model, and keeps it busy while the next are read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

MOST_BATCH_PIXELS = 2**23  # large frames end a batch early, which bounds the memory
Prepared = dict[str, Any] | ValueError


def in_batches(prepared: Iterable[Prepared], batch_size: int) -> Iterator[list[Prepared]]:
    batch, pixels = list[Prepared](), 0
    for inputs in prepared:
        batch.append(inputs)
        pixels += inputs["pixel_mask"].numel() if isinstance(inputs, dict) else 0
        if len(batch) == batch_size or pixels > MOST_BATCH_PIXELS:
            yield batch
            batch, pixels = [], 0
    if batch:
        yield batch


def by_shape(prepared: list[Prepared]) -> Iterator[tuple[list[int], dict[str, Any]]]:
    """The pairs of each frame shape as one batch, with their positions. `is_repeat` marks a shared reference."""
    groups: dict[torch.Size, dict[int, dict[str, Any]]] = defaultdict(dict)
    for index, inputs in enumerate(prepared):
        if isinstance(inputs, dict):
            groups[inputs["pixel_values"].shape][index] = inputs
    for group in groups.values():
        first, *others = group.values()
        if not others:
            yield list(group), first
            continue
        batch: dict[str, Any] = {"pairs": [inputs["pairs"][0] for inputs in group.values()]}
        for name in first.keys() - batch.keys():
            batch[name] = torch.cat([inputs[name] for inputs in group.values()])
        repeats = [
            list(map(torch.equal, inputs["pixel_values"][0], first["pixel_values"][0], strict=True))
            for inputs in others
        ]
        if any(map(any, repeats)):
            batch["is_repeat"] = torch.tensor([[False, False], *repeats])
        yield list(group), batch


def overlapped[Item, Answer](function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """`map`, with each call on another thread while this one fetches the next item."""
    with ThreadPoolExecutor(1) as pool:
        running = None
        for item in items:
            finished, running = running, pool.submit(function, item)
            if finished:
                yield finished.result()
        if running:
            yield running.result()
