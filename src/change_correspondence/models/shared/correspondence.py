"""Dense matching between the feature maps of two views. Positions and offsets are in cells."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .correlation import global_correlation
from .layers import cell_grid, is_eager_on_cpu, other_view, take, to_map, to_tokens

STILL_REACH = 2


class Matches(NamedTuple):
    log_probability: Tensor  # (n, cells, cells) over the other view's cells
    attended: Tensor  # (n, channels, rows, columns) the other view's features, brought to each cell
    flow: Tensor  # (n, 2, rows, columns) smooth, and filled in where nothing matches
    evidence: Tensor  # (n, EVIDENCE_CHANNELS, rows, columns) how well and how consistently each cell matches


class CoAttention(nn.Module):
    """Looks for each cell anywhere in the other view, with a learned preference for nearby."""

    EVIDENCE_CHANNELS = 9

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.describe = nn.Conv2d(channels, width, 1)
        self.log_sharpness = nn.Parameter(torch.zeros(1))
        self.log_locality = nn.Parameter(torch.zeros(1))

    def forward(self, features: Tensor, valid: Tensor, is_still: Tensor | None = None) -> Matches:
        """In the views marked `is_still` there is no parallax, so what matches only far away has moved."""
        descriptors = self.describe(features)
        # Positions need more digits than mixed precision has.
        with torch.autocast(features.device.type, enabled=False):
            return self.match(descriptors.float(), features, valid.float(), is_still)

    def match(self, descriptors: Tensor, features: Tensor, valid: Tensor, is_still: Tensor | None) -> Matches:
        similarity = global_correlation(descriptors, other_view(descriptors))
        grid = cell_grid(features)
        spread = 1 + squared_distances(grid, grid)
        if is_still is not None:
            similarity = similarity.masked_fill(is_still[:, None, None] & (spread > 1 + STILL_REACH**2), 0)
        seen = to_tokens(valid)
        logits = 16 * self.log_sharpness.exp() * similarity - 0.5 * self.log_locality.exp() * spread.log()
        log_probability = (logits + 20 * (seen.transpose(1, 2) - 1)).log_softmax(-1)
        probability = log_probability.clamp(min=-25).exp()  # the floor avoids slow subnormal floats

        with torch.no_grad():
            mutual = (probability * other_view(probability).transpose(1, 2)).float()
            confidence = mutual.sum(-1, keepdim=True)
            offsets = mutual @ grid / confidence - grid
            flow = smooth_offsets(offsets, confidence * seen + 1e-6, spread)
            near_flow = (1 + squared_distances(grid + flow, grid) / 4).reciprocal()
            margin = (grid + flow).minimum(grid[-1] + 0.5 - grid - flow).amin(-1, keepdim=True)
        evidence = [
            similarity.diagonal(dim1=1, dim2=2)[..., None],
            similarity.max(-1, keepdim=True).values,
            (similarity * near_flow).max(-1, keepdim=True).values,
            (similarity * probability).sum(-1, keepdim=True),
            confidence,
            (offsets - flow).norm(dim=-1, keepdim=True).log1p(),
            flow.norm(dim=-1, keepdim=True).log1p(),
            margin.clamp(-2.0, 0.5),
            seen,
        ]
        attended = probability.to(features.dtype) @ to_tokens(other_view(features))
        maps = (to_map(x.to(features.dtype), features) for x in (attended, flow, torch.cat(evidence, -1)))
        return Matches(log_probability, *maps)


def squared_distances(points: Tensor, grid: Tensor) -> Tensor:
    """From each of `(..., n, 2)` points to each of `(m, 2)`."""
    return (points[..., :1] - grid[:, 0]).square() + (points[..., 1:] - grid[:, 1]).square()


def smooth_offsets(offsets: Tensor, confidence: Tensor, spread: Tensor) -> Tensor:
    """A robust local mean of `(n, cells, 2)` offsets; `spread` is one plus the squared distance between cells."""
    kernel, weights = (spread + 3).pow(-2), confidence
    for _ in range(3):
        flow = kernel @ (weights * offsets) / (kernel @ weights)
        weights = confidence / (1 + (offsets - flow).square().sum(-1, keepdim=True))
    return flow


def best_nearby(features: Tensor, flow: Tensor, reach: float = 8) -> Tensor:
    """For each cell, the most similar of the other view's cells near where `flow` points.

    A candidate `reach` cells away loses 1 of cosine similarity.
    """
    tokens = to_tokens(features)
    with torch.no_grad(), torch.autocast(features.device.type, enabled=False):
        descriptors = F.normalize(tokens.float(), dim=-1)
        places = (cell_grid(features) / reach).expand(features.shape[0], -1, -1)
        expected = places + to_tokens(flow) / reach
        # The squared distance, expanded, rides along in the same matrix product.
        queries = torch.cat([descriptors, 2 * expected, -torch.ones_like(places)], -1)
        keys = torch.cat([other_view(descriptors), places, places.square()], -1)
        best = best_keys(queries, keys)
    return to_map(take(other_view(tokens), best), features)


def best_keys(queries: Tensor, keys: Tensor) -> Tensor:
    """For each of `(n, cells, channels)` queries, the index of the key with the highest product."""
    if not is_eager_on_cpu(keys):
        return (queries @ keys.mT).argmax(-1)
    # One view at a time stays in the cache, and NumPy's argmax is several times faster than torch's.
    best = [(query @ key.T).numpy().argmax(-1) for query, key in zip(queries, keys, strict=True)]
    return torch.stack([torch.from_numpy(indices) for indices in best])


def matching_loss(log_probability: Tensor, true_flow: Tensor) -> Tensor:
    """Cross-entropy against the cells around each true match. `true_flow` is `(n, 2, rows, columns)`, NaN if none."""
    grid, offsets = cell_grid(true_flow), to_tokens(true_flow)
    known = offsets.isfinite().all(-1)
    targets = grid + offsets.nan_to_num()
    across, down = ((1 - (targets[..., axis, None] - grid[:, axis]).abs()).clamp(min=0) for axis in (0, 1))
    losses = -(across * down * log_probability).sum(-1)
    return (losses * known).sum() / known.sum().clamp(min=1)
