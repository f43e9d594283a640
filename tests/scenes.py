"""Pairs with known changes, made from scikit-image's free photos."""

import numpy as np
import torch
from make_example import with_disc
from skimage import data

from change_correspondence import CywsConfig, CywsModel, SimSacConfig, SimSacModel
from change_correspondence.geometry import box_iou
from change_correspondence.result import reported_boxes

TABLE = data.coffee()
SPOT, RADIUS = (500, 250), 36
BOX = np.array([464, 214, 536, 286], float)
WITH_BADGE = with_disc(TABLE, "badge", SPOT, RADIUS)
WITH_COIN = with_disc(TABLE, "coin", SPOT, RADIUS)
TINY_CYWS = {
    "encoder_layer_type": "basic",
    "encoder_stem_width": 8,
    "encoder_widths": [8, 16, 24, 32],
    "encoder_depths": [1, 1, 1, 1],
    "attention_widths": [8, 8, 8],
    "decoder_widths": [16, 16, 16, 16, 16],
    "working_size": 64,
}


def tiny_cyws(**settings):
    torch.manual_seed(0)
    return CywsModel(CywsConfig(**TINY_CYWS | settings)).eval()


def tiny_simsac(**settings):
    torch.manual_seed(0)
    small = {"encoder": "mobilenet", "working_size": 96, "coarse_size": 64, "radius": 2, "cosine_correlation": True}
    widths = {"decoder_widths": [32, 16], "refinement_widths": [8, 8], "refinement_dilations": [1, 2]}
    return SimSacModel(SimSacConfig(**small | widths | settings)).eval()


def assert_one_change(result, kind, box_before=BOX, box_after=BOX):
    assert result["verdict"] == "changed"
    assert [change["kind"] for change in result["changes"]] == [kind]
    assert box_iou(reported_boxes(result)[0], np.array([box_before, box_after])).min() > 0.6


def assert_same(result, other):
    assert result["verdict"] == other["verdict"]
    assert [change["kind"] for change in result["changes"]] == [change["kind"] for change in other["changes"]]
    np.testing.assert_allclose(reported_boxes(result), reported_boxes(other), atol=1)
    np.testing.assert_allclose(*([change["score"] for change in x["changes"]] for x in (result, other)), atol=0.01)


def swapped(result):
    opposite = {"added": "removed", "removed": "added"}
    changes = [
        x | {"kind": opposite.get(x["kind"], x["kind"]), "box_before": x["box_after"], "box_after": x["box_before"]}
        for x in result["changes"]
    ]
    return result | {"changes": changes}
