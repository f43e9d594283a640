import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from change_correspondence.evaluation.judging import IGNORED, WRONG, Judge
from change_correspondence.evaluation.metrics import average_precision, precision_recall_f1

HERE, THERE, UNKNOWN = [0, 0, 10, 10], [50, 50, 60, 60], [np.nan] * 4


def judged(boxes, truths, judge=None, ignore=(), scores=None):
    boxes, truths = np.array(boxes, float), np.array(truths, float)
    scores, views = np.linspace(1, 0.5, len(boxes)) if scores is None else scores, boxes.shape[1]
    return (judge or Judge())(boxes, scores, truths, [np.reshape(ignore, (-1, 4))] * views, [(256, 256)] * views)


def coco(images, boxes, scores):
    annotations = [
        {"id": id_, "image_id": int(image), "category_id": 1, "bbox": [*box[:2], *box[2:] - box[:2]], "score": score}
        | {"area": 1, "iscrowd": 0}
        for id_, (image, box, score) in enumerate(zip(images, boxes, scores, strict=True), 1)
    ]
    result = COCO()
    result.dataset = {"images": [{"id": i} for i in range(6)], "categories": [{"id": 1}], "annotations": annotations}
    result.createIndex()
    return result


@pytest.mark.parametrize("seed", range(10))
def test_average_precision_agrees_with_pycocotools(seed):
    rng = np.random.default_rng(seed)
    corners, true_images = rng.uniform(0, 60, (20, 2)), rng.integers(5, size=20)
    truths, copies, scores = np.hstack([corners, corners + 40]), rng.integers(20, size=60), rng.random(60)
    boxes = truths[copies] + rng.uniform(-14, 14, (60, 4))
    images = np.where(rng.random(60) < 0.8, true_images[copies], rng.integers(6, size=60))
    ours = [
        judged(boxes[images == i, None], truths[true_images == i, None], scores=scores[images == i]) for i in range(6)
    ]

    theirs = COCOeval(coco(true_images, truths, np.ones(20)), coco(images, boxes, scores), "bbox")
    # One sample inside each step of recall makes COCO's sampled AP the all-point one.
    theirs.params.iouThrs, theirs.params.recThrs = np.array([0.5]), (np.arange(20) + 0.5) / 20
    theirs.evaluate()
    theirs.accumulate()
    assert 0.1 < average_precision(ours) < 0.95
    assert average_precision(ours) == pytest.approx(theirs.eval["precision"][0, :, 0, 0, -1].mean())


def test_both_boxes_must_fit_and_a_truth_is_found_once():
    judgement = judged([[HERE, THERE], [HERE, HERE], [HERE, HERE]], [[HERE, HERE], [THERE, THERE]])
    assert judgement.found.tolist() == [WRONG, 0, WRONG]
    assert precision_recall_f1([judgement]) == pytest.approx((1 / 3, 1 / 2, 2 / 5))


def test_unknown_box_is_not_checked():
    assert judged([[THERE, HERE]], [[UNKNOWN, HERE]]).found.tolist() == [0]


def test_ignore_boxes_excuse_wrong_answers_only():
    judgement = judged([[THERE, THERE], [HERE, HERE], [HERE, [90, 90, 99, 99]]], [[HERE, HERE]], ignore=[0, 0, 58, 58])
    assert judgement.found.tolist() == [IGNORED, 0, WRONG]
    assert average_precision([judgement]) == 1


def test_paper_conventions_are_kinder():
    shifted, grazing = [[[4, 0, 14, 10]]], [[[9, 9, 30, 30]]]
    assert judged(shifted, [[HERE]]).found.tolist() == [WRONG]
    assert judged(shifted, [[HERE]], Judge(paper=True)).found.tolist() == [0]
    assert judged(grazing, [[HERE], [THERE]]).misses == 2
    assert judged(grazing, [[HERE], [THERE]], Judge(paper=True)).misses == 1
