from itertools import product

import pytest
import torch
from torch.nn import functional as F

from change_correspondence.models.shared.correlation import global_correlation, local_correlation, warp_features


def maps(*shape):
    return torch.randn(2, *shape, generator=torch.Generator().manual_seed(0)).requires_grad_()


def cell(features, y, x):
    is_inside = 0 <= y < features.shape[2] and 0 <= x < features.shape[3]
    return features[:, :, y, x] if is_inside else torch.zeros(features.shape[:2])


@pytest.mark.parametrize(("rows", "columns", "radius"), [(3, 10, 4), (9, 8, 1), (1, 1, 2)])
def test_local_correlation_and_its_gradient_match_a_loop(rows, columns, radius):
    own, other = both = maps(2, 3, rows, columns)
    shifts = range(-radius, radius + 1)
    places = product(shifts, shifts, range(rows), range(columns))
    naive = torch.stack([(cell(own, y, x) * cell(other, y + dy, x + dx)).mean(1) for dy, dx, y, x in places], 1)
    fast = local_correlation(own, other, radius)
    torch.testing.assert_close(fast, naive.view(2, -1, rows, columns))
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), both, retain_graph=True) for x in (fast, naive)))


def test_global_correlation_matches_a_loop():
    own, other = maps(2, 5, 3, 4)
    cells = list(product(range(3), range(4)))
    naive = torch.stack([F.cosine_similarity(cell(own, *a), cell(other, *b)) for a, b in product(cells, cells)], 1)
    torch.testing.assert_close(global_correlation(own, other), naive.view(2, 12, 12))


def test_warping_matches_a_loop():
    features, flow = maps(1, 2, 4, 6).detach()
    warped = warp_features(features, flow)
    for y, x in product(range(4), range(6)):
        u, v = x + flow[0, 0, y, x].item(), y + flow[0, 1, y, x].item()
        corners = product((int(v // 1), int(v // 1) + 1), (int(u // 1), int(u // 1) + 1))
        expected = sum((1 - abs(v - i)) * (1 - abs(u - j)) * cell(features, i, j) for i, j in corners)
        torch.testing.assert_close(cell(warped, y, x), expected)


def test_a_known_shift_gives_the_known_flow():
    own = F.normalize(maps(1, 16, 12, 12)[0], dim=1)
    other = own.roll((-1, 3), (2, 3))
    best = local_correlation(own, other, 4).argmax(1)
    flow = torch.stack([best % 9 - 4, best // 9 - 4], 1).float()
    assert flow[0, :, 1:, :9].flatten(1).unique(dim=1).tolist() == [[3], [-1]]
    torch.testing.assert_close(warp_features(other, flow)[..., 1:, :9], own[..., 1:, :9])
