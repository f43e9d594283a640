import numpy as np
import pytest
import torch
from make_example import with_disc
from scenes import TABLE, assert_one_change, assert_same, swapped, tiny_simsac
from transformers import pipeline

from change_correspondence import SimSacConfig, SimSacModel
from change_correspondence.data.schema import LabelledPair
from change_correspondence.geometry import cell_centers
from change_correspondence.models.simsac.layers import Estimate
from change_correspondence.training.batches import LabelledBatches
from change_correspondence.training.loop import train
from change_correspondence.training.settings import TrainingSettings

SIDE, RADIUS = 288, 40
SHIFTS = [(48, 0), (-48, 0), (0, 48), (0, -48)]


def shifted_pair(shift, spot):
    """The camera moves by `shift`, and a badge appears at `spot` of the second view."""
    x, y = shift
    before, after = TABLE[50 : 50 + SIDE, 150 : 150 + SIDE], TABLE[50 + y : 50 + y + SIDE, 150 + x : 150 + x + SIDE]
    mask = np.linalg.norm(cell_centers((SIDE, SIDE)) - spot, axis=-1) < RADIUS
    flow = np.full((SIDE, SIDE, 2), shift, np.float32)
    return LabelledPair(before, with_disc(after, "badge", spot, RADIUS), flow=flow, masks=(None, mask))


def reversed_pair(pair, shift):
    mask = np.roll(pair.masks[1], shift[::-1], (0, 1))
    return LabelledPair(pair.after, pair.before, flow=-pair.flow, masks=(None, mask))


@pytest.fixture(scope="module")
def trained(pipe, tmp_path_factory):
    model, folder = tiny_simsac(), tmp_path_factory.mktemp("simsac")
    model.backbone.load_state_dict(pipe.model.backbone.state_dict())
    pairs = [shifted_pair(shift, (130, 150)) for shift in SHIFTS]
    pairs += list(map(reversed_pair, pairs, SHIFTS, strict=True))
    settings = TrainingSettings(120, 1e-2, max_gradient_norm=None, warmup_steps=5, average_over_steps=3)
    train(model, [LabelledBatches(model.config, pairs, 8)[0]] * settings.steps, folder, settings)
    return pipeline("change-correspondence", model=str(folder))


@pytest.mark.parametrize("shift", SHIFTS)
def test_trained_on_known_shifts_it_gives_their_flow_boxes_and_masks(trained, shift):
    pair = shifted_pair(shift, (130, 150))
    photos = pair.before, pair.after
    flow = trained.model(**trained.processor(photos)).flow[0].flatten(2).median(-1).values * SIDE / 96
    np.testing.assert_allclose(flow, [np.negative(shift), shift], atol=4)

    # The homography is wrong on purpose: only the flow can carry the box.
    result, box = trained(photos, alignment="fixed", return_masks=True), np.array([90, 110, 170, 190])
    assert_one_change(result, None, box + np.tile(shift, 2), box)
    found = np.asarray(result["masks"]["after"]) > 0
    assert (found & pair.masks[1]).sum() / (found | pair.masks[1]).sum() > 0.7
    assert_same(trained(photos[::-1]), swapped(trained(photos)))


def test_published_network_runs_and_only_its_decoders_learn():
    model = SimSacModel(SimSacConfig(working_size=72, coarse_size=64)).train()
    pairs = [shifted_pair((9, 9), (99, 99)), LabelledPair(TABLE, TABLE)]
    batch = LabelledBatches(model.config, pairs, 2)[0]
    model(**batch).loss.backward()
    assert all(weight.grad is None for weight in model.backbone.parameters())
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in model.levels.parameters())
    outputs = model.eval()(**batch)
    assert outputs.loss.isfinite()
    assert (outputs.flow.shape, outputs.masks.shape) == ((2, 2, 2, 18, 18), (2, 2, 18, 18))


def test_equation_11_masks_the_correlation_and_leaves_the_flow_alone():
    level, (query, reference), seen = tiny_simsac().levels[2], torch.randn(2, 1, 40, 12, 12), []
    level.mmd.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    sure, even = (
        level(query, reference, Estimate(torch.zeros(1, 2, 8, 8), torch.full((1, 1, 8, 8), x))) for x in (99.0, 0.0)
    )
    torch.testing.assert_close(seen[1][:, :25], seen[0][:, :25] / 2)
    torch.testing.assert_close(seen[1][:, 25:], seen[0][:, 25:])
    torch.testing.assert_close(sure.flow, even.flow)
