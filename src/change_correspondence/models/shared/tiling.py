"""Runs a network over frames too large to see at once: in tiles for small changes, and shrunk for large ones."""

import math
from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional as F

from ...geometry import SIZE_DIVISOR, Size, mean_side, working_shape
from ..configuration import DetectorConfig
from ..outputs import ChangeCorrespondenceOutput
from .centers import LIKELY_SCORE, iou_and_giou

LONGEST_TILE, OVERLAP = 448, 96
OVERVIEW_SIDE = 256
MOST_SHRINKING = 4  # from one level to the next
LARGE_OBJECT = 64  # well under the overlap, so each smaller object lies whole in some tile
CUT_MARGIN = 3
USUAL_CANDIDATES = 1000
Network = Callable[[Tensor, Tensor], ChangeCorrespondenceOutput]


def needs_tiling(size: Size, config: DetectorConfig) -> bool:
    return size[0] * size[1] > config.largest_whole_side**2


def run_in_levels(
    network: Network, pixel_values: Tensor, pixel_mask: Tensor, config: DetectorConfig
) -> ChangeCorrespondenceOutput:
    """Each level gives the objects too large for the finer one. Pairing drops what two tiles or levels both found."""
    height, width = pixel_mask.shape[-2:]
    sides, levels = level_sides(mean_side((width, height)), config), list[dict[str, Tensor]]()
    for side in sides:
        finer_width = pixel_mask.shape[-1]
        if levels:
            shape = working_shape((width, height), side)[::-1]
            pixel_values = F.interpolate(pixel_values.flatten(0, 1), shape, mode="area").unflatten(0, (-1, 2))
            pixel_mask = F.interpolate(pixel_mask[:, None].float(), shape, mode="area")[:, 0] > 0.5
        level = run_in_tiles(network, pixel_values, pixel_mask, config)
        scale = level["boxes"].new_tensor([width / pixel_mask.shape[-1], height / pixel_mask.shape[-2]])
        level["boxes"], level["flow"] = level["boxes"] * scale.repeat(2), level["flow"] * scale[:, None, None]
        if levels:
            extent = (level["boxes"][..., 2:] - level["boxes"][..., :2]).amax(-1)
            level["scores"] = level["scores"] * (extent > LARGE_OBJECT * width / finer_width)
            for finer in levels:
                finer["scores"] = demote_pieces(finer, level, config.threshold)
        levels.append(level)

    masks = levels[0]["masks"]
    for level in levels[1:]:
        masks = masks.maximum(F.interpolate(level["masks"], masks.shape[-2:], mode="bilinear"))
    # Whether the views match is judged at the size that the weights were trained for.
    usual = levels[min(range(len(sides)), key=lambda index: abs(math.log(sides[index] / config.working_size)))]
    return ChangeCorrespondenceOutput(masks=masks, flow=usual["flow"], visibility=usual["visibility"], **best(levels))


def level_sides(side: float, config: DetectorConfig) -> list[float]:
    sides = [side]
    while sides[-1] > config.largest_whole_side:
        goal = config.working_size if sides[-1] > 1.25 * config.working_size else OVERVIEW_SIDE
        sides.append(max(goal, sides[-1] / MOST_SHRINKING))
    return sides


def run_in_tiles(
    network: Network, pixel_values: Tensor, pixel_mask: Tensor, config: DetectorConfig
) -> dict[str, Tensor]:
    height, width = pixel_mask.shape[-2:]
    if not needs_tiling((width - SIZE_DIVISOR, height - SIZE_DIVISOR), config):
        return dict(network(pixel_values, pixel_mask))
    found, maps = [], dict[str, Tensor]()
    for rows, columns in product(spans(height), spans(width)):
        tile = network(pixel_values[..., rows, columns], pixel_mask[..., rows, columns])
        window = tile["boxes"].new_tensor([columns.start, rows.start, columns.stop, rows.stop])
        boxes, is_inner = tile["boxes"] + window[:2].repeat(2), window != window.new_tensor([0, 0, width, height])
        clearance = (boxes - window) * window.new_tensor([1, 1, -1, -1])
        found.append({"boxes": boxes, "scores": tile["scores"] * ~((clearance < CUT_MARGIN) & is_inner).any(-1)})
        for name in "masks", "flow", "visibility":
            stride = (rows.stop - rows.start) // tile[name].shape[-2]
            if name not in maps:
                maps[name] = tile[name].new_zeros(*tile[name].shape[:-2], height // stride, width // stride)
            # Each tile overwrites half of what it shares with the one before.
            top, left = (OVERLAP // 2 // stride if span.start else 0 for span in (rows, columns))
            part = maps[name][..., rows.start // stride : rows.stop // stride, columns.start // stride :]
            part[..., top:, left : tile[name].shape[-1]] = tile[name][..., top:, left:]
    return maps | best(found)


def spans(length: int) -> list[slice]:
    """Equal stretches that cover `length`, and overlap by at least `OVERLAP`."""
    if length <= LONGEST_TILE:
        return [slice(0, length)]
    count = math.ceil((length - OVERLAP) / (LONGEST_TILE - OVERLAP))
    step = math.ceil((length - OVERLAP) / count / SIZE_DIVISOR) * SIZE_DIVISOR
    starts = sorted({min(index * step, length - OVERLAP - step) for index in range(count)})
    return [slice(start, start + step + OVERLAP) for start in starts]


def best(parts: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    boxes, scores = (torch.cat([part[name] for part in parts], 2) for name in ("boxes", "scores"))
    likely = int((scores >= LIKELY_SCORE).sum(-1).max())
    scores, order = scores.topk(max(likely, min(USUAL_CANDIDATES, scores.shape[-1])))
    return {"boxes": boxes.take_along_dim(order[..., None], 2), "scores": scores}


def demote_pieces(fine: dict[str, Tensor], coarse: dict[str, Tensor], threshold: float) -> Tensor:
    """Fine scores, lowered for the pieces of a confident large object so that pairing prefers the whole."""
    pieces, wholes, limits = fine["boxes"][..., None, :], coarse["boxes"][:, :, None], coarse["scores"][:, :, None]
    clipped = torch.cat([pieces[..., :2].maximum(wholes[..., :2]), pieces[..., 2:].minimum(wholes[..., 2:])], -1)
    is_piece = (iou_and_giou(pieces, clipped)[0] > 0.8) & (limits >= threshold)
    return fine["scores"].minimum(torch.where(is_piece, 0.99 * limits, 1).amin(-1))
