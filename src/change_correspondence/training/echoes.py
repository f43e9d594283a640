"""Uses each batch several times, altered, when a GPU learns faster than the CPUs make pairs (Choi et al., 2019)."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import torch
from torch import Tensor

Batch = dict[str, Any]
GROUP = 16  # batches between one use and the next


def echoed(batches: Iterator[Batch], uses: int) -> Iterator[Batch]:
    """Each group of batches as it is, then mirrored, then with red and blue exchanged, then with both."""
    while True:
        group = []
        for batch in islice(batches, GROUP if uses > 1 else 1):
            group.append(batch)
            yield batch
        if not group:
            return
        for use, batch in product(range(1, uses), group):
            batch = mirrored(batch) if use & 1 else batch
            yield batch | {"pixel_values": batch["pixel_values"].flip(2)} if use & 2 else batch


def mirrored(batch: Batch) -> Batch:
    """A batch of the default architecture, left to right."""
    labels, width = dict(batch["labels"]), batch["pixel_mask"].shape[-1]
    for name in "boxes", "ignored":
        labels[name] = mirrored_boxes(labels[name], width)
    for name in "masks", "visibility", "occluded", "flow":
        labels[name] = labels[name].flip(-1)
    labels["flow"][:, :, 0] *= -1
    return batch | {name: batch[name].flip(-1) for name in ("pixel_values", "pixel_mask")} | {"labels": labels}


def mirrored_boxes(boxes: Tensor, width: int) -> Tensor:
    left, top, right, bottom = boxes.unbind(-1)
    return torch.stack([width - right, top, width - left, bottom], -1)
