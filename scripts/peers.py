"""What the benchmark compares with. Run as a program, it is the OpenCV recipe on two files, without torch."""

import sys

import cv2
import numpy as np

LEVEL, MIN_AREA = 30, 0.002


def sift_homography(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    sift = cv2.SIFT.create(2000)
    (points, codes), (other_points, other_codes) = (sift.detectAndCompute(view, None) for view in (source, target))
    nearest = cv2.BFMatcher().knnMatch(codes, other_codes, 2) if min(len(points), len(other_points)) >= 8 else []
    matches = [
        (points[a.queryIdx].pt, other_points[a.trainIdx].pt) for a, b in nearest if a.distance < 0.8 * b.distance
    ]
    found = (
        cv2.findHomography(*np.float32(matches).swapaxes(0, 1), cv2.USAC_MAGSAC, 3)[0] if len(matches) >= 8 else None
    )
    return np.eye(3) if found is None else found


def difference(own: np.ndarray, other: np.ndarray, to_own: np.ndarray) -> np.ndarray:
    """After matching the exposure, and only where both photos reach."""
    size = own.shape[1::-1]
    warped = cv2.warpPerspective(other, to_own, size).astype(np.float32)
    seen = cv2.warpPerspective(np.full(other.shape[:2], 255, np.uint8), to_own, size) == 255
    warped = (warped - warped[seen].mean(0)) * own[seen].std(0) / (warped[seen].std(0) + 1e-3) + own[seen].mean(0)
    return np.abs(cv2.GaussianBlur(warped - own, (5, 5), 0)).max(-1) * seen


def blobs(levels: np.ndarray, level: float) -> np.ndarray:
    found = cv2.morphologyEx((levels > level).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return cv2.morphologyEx(found, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))


def opencv_recipe(pair: tuple[str, str]) -> list:
    """Align with SIFT, subtract, and box the blobs."""
    before, after = map(cv2.imread, pair)
    mask = blobs(difference(before, after, sift_homography(after, before)), LEVEL)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [cv2.boundingRect(outline) for outline in outlines if cv2.contourArea(outline) > MIN_AREA * mask.size]


def paper_pipeline(folder: str, device: str):
    """`CywsModel` with SuperGlue at 640 px and 1,024 keypoints. The weights are random, so only its time means much."""
    import torch
    from transformers import SuperGlueConfig, SuperGlueForKeypointMatching, SuperGlueImageProcessorPil

    from change_correspondence import ChangeCorrespondencePipeline, CywsConfig, CywsModel, PaperPairing

    torch.manual_seed(0)
    detector = {"model_type": "superpoint", "max_keypoints": 1024}
    matcher = SuperGlueForKeypointMatching(SuperGlueConfig(keypoint_detector_config=detector, sinkhorn_iterations=20))
    for weight in (weight for weight in matcher.keypoint_detector.parameters() if weight.ndim > 1):
        torch.nn.init.kaiming_normal_(weight)  # or the signal dies out, and there are no keypoints to match
    matcher.save_pretrained(folder)
    SuperGlueImageProcessorPil(size={"height": 640, "width": 640}).save_pretrained(folder)
    return ChangeCorrespondencePipeline(CywsModel(CywsConfig()), aligner=folder, pairing=PaperPairing(), device=device)


if __name__ == "__main__":
    print(opencv_recipe((sys.argv[1], sys.argv[2])))
