"""Time local correlation against one pass for each of its 81 shifts, at SimSaC's published grid sizes."""

import time

import torch
from torch import Tensor
from torch.nn import functional as F

from change_correspondence.models.shared.correlation import local_correlation

RADIUS = 4
SHAPES = ((8, 24, 40, 40), (2, 256, 32, 32), (2, 256, 65, 65), (2, 128, 130, 130))


def shift_loop(own: Tensor, other: Tensor, radius: int) -> Tensor:
    (rows, columns), padded, shifts = own.shape[-2:], F.pad(other, [radius] * 4), range(2 * radius + 1)
    return torch.stack([(own * padded[..., y : y + rows, x : x + columns]).mean(1) for y in shifts for x in shifts], 1)


def main() -> None:
    print("shape, form: best of 5 in ms, forward and backward")
    for shape in SHAPES:
        own, other = (torch.randn(shape).to(memory_format=torch.channels_last).requires_grad_() for _ in range(2))
        for form in local_correlation, shift_loop:
            forward, backward = [], []
            for _ in range(5):
                start = time.perf_counter()
                scores = form(own, other, RADIUS)
                forward.append(time.perf_counter() - start)
                scores.backward(torch.ones_like(scores))
                backward.append(time.perf_counter() - start - forward[-1])
            print(f"{shape}, {form.__name__}: {min(forward) * 1e3:.1f} {min(backward) * 1e3:.1f}")


if __name__ == "__main__":
    main()
