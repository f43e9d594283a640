import numpy as np
import pytest
import torch
from scenes import TABLE, WITH_BADGE, assert_same, swapped, tiny_cyws
from transformers import AutoModel, pipeline

from change_correspondence import ChangeCorrespondencePipeline, ChangeCorrespondenceProcessor, CywsConfig, CywsModel
from change_correspondence.data.photos import PhotoCollection
from change_correspondence.data.schema import LabelledPair
from change_correspondence.data.synthesis.pairs import comparable_pair
from change_correspondence.evaluation.evaluation import Evaluation
from change_correspondence.evaluation.judging import Judge
from change_correspondence.geometry import box_area
from change_correspondence.models.cyws.losses import centernet_loss, detr_loss
from change_correspondence.training.batches import LabelledBatches
from change_correspondence.training.loop import train
from change_correspondence.training.settings import TrainingSettings


@pytest.fixture(scope="module")
def pairs(photo_folder):
    rng, photos, pairs = np.random.default_rng(0), PhotoCollection(photo_folder), []
    while len(pairs) < 16:
        pair = comparable_pair(rng, photos, (160, 128), 2, ("fixed", "moved")[len(pairs) % 2])
        if pair.changes and box_area(pair.boxes).min() > 24**2:
            pairs.append(pair)
    return pairs


def loss_of(model, pairs):
    return model(**LabelledBatches(model.config, pairs, len(pairs))[0]).loss


def test_published_parameter_count():
    with torch.device("meta"):
        assert CywsModel(CywsConfig(contrastive_weight=0.0)).num_parameters() == 49_500_281


def test_preprocessing_is_corner_to_corner_without_normalisation():
    pixels = ChangeCorrespondenceProcessor(CywsConfig())((TABLE, WITH_BADGE[:300]))["pixel_values"]
    assert pixels.shape == (1, 2, 3, 256, 256)
    np.testing.assert_allclose(pixels[0, 0, :, ::255, ::255].permute(1, 2, 0) * 255, TABLE[::399, ::599], atol=0.01)


def test_swapping_the_inputs_swaps_the_outputs():
    model, pixels = tiny_cyws(), torch.rand(2, 2, 3, 64, 64)
    forward, backward = model(pixels), model(pixels.flip(1))
    assert not torch.allclose(forward.boxes, backward.boxes)
    for name in "boxes", "scores", "embeddings":
        torch.testing.assert_close(forward[name], backward[name].flip(1))


def test_loss_is_the_weighted_sum_of_equation_2(pairs):
    model, terms = tiny_cyws(), []
    total = loss_of(model, pairs[:4])
    for weights in torch.eye(3).tolist():
        model.config.centernet_weight, model.config.detr_weight, model.config.contrastive_weight = weights
        terms.append(loss_of(model, pairs[:4]))
    assert min(terms) > 0
    torch.testing.assert_close(total, terms[0] + 3 * terms[1] + 2 * terms[2])


def test_detection_losses_on_worked_cases():
    # A box this small has radius 0, so its centre is the only cell with a target.
    zeros, box = torch.zeros(1, 2, 4, 4), torch.tensor([[[0.5, 1, 2.5, 2]]])
    expected = 16 * 0.25 * np.log(2) + 0.1 * (2 + 1) / 2 + (0.5 + 0.5) / 2
    assert centernet_loss(zeros[:, :1], zeros, zeros, box).item() == pytest.approx(expected)
    apart = torch.tensor([[[0, 0, 0.2, 0.2]]]), torch.tensor([[[0.4, 0, 0.6, 0.2]]])
    assert detr_loss(*apart).item() == pytest.approx(0.8 + 1 + 1 / 3)


@pytest.mark.parametrize(
    "settings",
    [
        {"contrastive_boxes": "predicted"},
        {"contrastive_boxes": "both"},
        {"embedding_features": "decoder"},
        {"embedding_pooling": "crop"},
        {"decoder_widths": [16, 16, 16, 16, 8, 8, 4]},
    ],
    ids=str,
)
def test_ablations_train_every_weight(pairs, settings):
    model = tiny_cyws(**settings).train()
    loss = loss_of(model, [*pairs[:3], LabelledPair(pairs[0].before, pairs[0].before)])
    loss.backward()
    assert loss.isfinite()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    assert model.matching_classifier.weight.grad.any()


def test_overfits_sixteen_pairs(pairs, tmp_path):
    model = tiny_cyws()
    settings = TrainingSettings(400, 6e-3, 6e-3, average_over_steps=5, save_every=1000)
    train(model, LabelledBatches(model.config, pairs, 8), tmp_path, settings)
    assert isinstance(AutoModel.from_pretrained(tmp_path), CywsModel)
    pipe = pipeline("change-correspondence", model=str(tmp_path))
    assert isinstance(pipe, ChangeCorrespondencePipeline)
    evaluation = Evaluation(pipe, Judge())
    for pair in pairs:
        evaluation.add(pair)
    summary = evaluation.summary()
    assert summary["pair_f1"] >= 0.9
    assert summary["stages"]["top 100"]["box_ap"] >= 0.9
    assert summary["pair_f1_with_true_boxes"]["default pairing"] >= 0.9
    assert_same(pipe((pairs[1].after, pairs[1].before)), swapped(pipe((pairs[1].before, pairs[1].after))))
