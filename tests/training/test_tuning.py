"""What fine-tuning makes of labels, and the stock `Trainer`."""

import datasets
import numpy as np
import pytest
import torch
from scenes import BOX, TABLE, WITH_BADGE, assert_same, tiny_cyws, tiny_simsac
from skimage import data
from transformers import AutoModel, Trainer, TrainingArguments, pipeline

from change_correspondence import DEFAULT_CHECKPOINT, ChangeCorrespondenceConfig
from change_correspondence.data.rows import encode_pair
from change_correspondence.data.schema import LabelledChange, LabelledPair
from change_correspondence.data.synthesis.pairs import two_places
from change_correspondence.training.batches import StreamedBatches
from change_correspondence.training.collator import Collator
from change_correspondence.training.preparation import prepared
from change_correspondence.training.sites import move_threshold_into_weights, with_fallback
from change_correspondence.training.survey import choose_holdout, needed_working_size, survey

CONFIG = ChangeCorrespondenceConfig()


@pytest.mark.parametrize("build", [lambda: AutoModel.from_pretrained(DEFAULT_CHECKPOINT), tiny_cyws, tiny_simsac])
def test_stock_trainer(labelled, tmp_path, build):
    model, rows = build(), datasets.load_dataset("imagefolder", data_dir=labelled, split="train")
    start = torch.nn.utils.parameters_to_vector(model.parameters()).clone()
    sizes = {"max_steps": 2, "per_device_train_batch_size": 2, "dataloader_pin_memory": False}
    arguments = TrainingArguments(tmp_path, remove_unused_columns=False, report_to=[], **sizes)
    trainer = Trainer(model, arguments, Collator(model.config), rows)
    assert np.isfinite(trainer.train().training_loss)
    trainer.args.per_device_eval_batch_size = 1
    trainer.compute_metrics = lambda found: {"pairs": len(found.label_ids["boxes"])}
    first, again = (trainer.evaluate(rows.select(range(3, 6))) for _ in range(2))
    assert first["eval_pairs"] == 3 and first["eval_loss"] == again["eval_loss"]
    assert len(trainer.predict(rows.select(range(3, 6))).predictions[0]) == 3
    tuned = AutoModel.from_pretrained(tmp_path / "checkpoint-2")
    assert not torch.equal(start.cpu(), torch.nn.utils.parameters_to_vector(tuned.parameters()))


def test_a_box_in_one_photo_is_carried_to_the_other():
    pair = LabelledPair(WITH_BADGE[:, 100:], TABLE, [LabelledChange("removed", None, BOX)])
    (change,) = prepared(ChangeCorrespondenceConfig(working_size=512), pair).changes
    np.testing.assert_allclose(change.box_before, BOX - (100, 0, 100, 0), atol=2)


def test_crops_keep_boxes_on_their_objects():
    after = np.zeros((900, 1200, 3), np.uint8)
    after[300:360, 700:820] = 255
    box = np.array([700.0, 300, 820, 360])
    pair = LabelledPair(np.zeros_like(after), after, [LabelledChange("added", box, box)], np.eye(3))
    torch.manual_seed(0)
    batch = Collator(ChangeCorrespondenceConfig(working_size=512))([pair] * 12)["augmented"]
    boxed = [(x[1, 0], box[1, 0]) for x, box in zip(batch["pixel_values"], batch["labels"]["boxes"], strict=True)]
    assert sum(bool(box.any()) for _, box in boxed) > 6
    for view, box in (each for each in boxed if each[1].any()):
        rows, columns = torch.nonzero(view > 0.1 * view.max()).T
        np.testing.assert_allclose([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], box, atol=2)


@pytest.mark.parametrize(("side", "working_size"), [(100, 256), (30, 416), (5, 512)])
def test_working_size_follows_the_labels_up_to_the_photos_own(side, working_size):
    pair = LabelledPair(TABLE, TABLE, [LabelledChange(None, None, np.array([0.0, 0, side, side]))])
    assert needed_working_size(CONFIG, survey([encode_pair(pair)], "")) == working_size


def test_one_scene_is_held_out_by_photo():
    rows = [
        encode_pair(LabelledPair(TABLE[:32, :32] + index // 3, TABLE[:32, :32] + index, scene="a"))
        for index in range(12)
    ]
    holdout = choose_holdout(survey(rows, ""), 0)
    assert holdout.grouping == "before photo" and len({index // 3 for index in holdout.indices}) == 1
    assert [index for index, row in enumerate(rows) if holdout.holds(row)] == holdout.indices


def test_two_scenes_do_not_cost_half_of_the_pairs():
    pairs = [LabelledPair(TABLE[:32, :32] + n // 2, TABLE[:32, :32] + n + 9, scene="ab"[n < 6]) for n in range(12)]
    assert len(choose_holdout(survey(map(encode_pair, pairs), ""), 0).indices) == 2


def test_readers_of_one_stream_take_disjoint_rows():
    def epoch(seed):
        return iter(np.random.default_rng(seed).permutation(6))

    first, second = (StreamedBatches(CONFIG, epoch, 1) for _ in range(2))
    taken = [reader.item(position) for position, reader in enumerate([first, second] * 6)]
    assert sorted(taken[:6]) == sorted(taken[6:]) == list(range(6)) and taken[:6] != taken[6:]


def test_comparable_pairs_alone_still_teach_what_is_not_comparable():
    torch.manual_seed(0)
    pair = LabelledPair(TABLE[::4, ::4], TABLE[::4, ::4], homography=np.eye(3))
    shares = Collator(CONFIG)([pair] * 60)["augmented"]["labels"]["visibility"].mean((1, 2, 3))
    assert 2 <= (shares == 0).sum() <= 12 and shares.median() > 0.3


def test_different_places_teach_no_doubt_of_objects():
    model = AutoModel.from_pretrained(DEFAULT_CHECKPOINT).train()
    model(**Collator(model.config)([two_places(TABLE[::-1].copy(), WITH_BADGE)]) | {"augmented": None}).loss.backward()
    assert model.visibility_head.weight.grad.any()
    assert not model.heat_head.weight.grad.any()


def test_a_threshold_moved_into_the_weights_keeps_the_same_boxes(pipe):
    model = AutoModel.from_pretrained(DEFAULT_CHECKPOINT)
    inputs = pipe.processor((TABLE, WITH_BADGE))
    model.config.threshold = float(model(**inputs).scores[0, 1, 1:3].mean())  # between two weak candidates
    kept = model(**inputs).scores >= model.config.threshold
    move_threshold_into_weights(model, 0.54)
    assert torch.equal(model(**inputs).scores[..., :100] >= 0.54, kept) and model.config.threshold == 0.54


@pytest.mark.parametrize("min_size", [None, 9], ids=["whole", "tiled"])
def test_other_scenes_get_the_starting_models_result(pipe, min_size):
    tuned = AutoModel.from_pretrained(DEFAULT_CHECKPOINT, pixels_are_fallback=True)
    move_threshold_into_weights(tuned, 0.1)
    tuned.config.threshold = pipe.threshold
    site = [LabelledPair(data.brick()[..., None].repeat(3, -1), data.brick()[..., None].repeat(3, -1))]
    tuned = with_fallback(tuned, AutoModel.from_pretrained(DEFAULT_CHECKPOINT), site, site)
    edited = WITH_BADGE.copy()
    edited[330:334, 60:64] = 0, 255, 0  # too small for the model; only the pixels show it

    expected = pipe((TABLE, edited), min_size=min_size)
    assert expected["changes"]
    assert_same(pipeline("change-correspondence", model=tuned)((TABLE, edited), min_size=min_size), expected)


def test_an_unfrozen_backbone_stays_so():
    model = AutoModel.from_pretrained(DEFAULT_CHECKPOINT)
    assert not any(weight.requires_grad for weight in model.backbone.parameters())
    model.backbone.requires_grad_(True)
    assert all(weight.requires_grad for weight in model.train().backbone.parameters())


def test_a_pair_and_its_reverse_are_held_out_together():
    photos = [TABLE[:32, :32] + level for level in range(12)]
    rows = [encode_pair(LabelledPair(photos[index], photos[index ^ 1])) for index in range(12)]
    holdout = choose_holdout(survey(rows, ""), 0)
    assert {index ^ 1 for index in holdout.indices} == set(holdout.indices)
    assert [index for index, row in enumerate(rows) if holdout.holds(row)] == holdout.indices
