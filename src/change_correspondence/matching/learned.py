"""Matched points from any transformers keypoint-matching model."""

import os

import numpy as np
import torch

from ..geometry import size_of

MIN_MATCH_SCORE = 0.2  # as the WACV 2025 authors run SuperGlue


class LearnedMatcher:
    """SuperGlue, LightGlue or the like, by Hub name or folder."""

    def __init__(self, name_or_path: str | os.PathLike, device: torch.device | str = "cpu") -> None:
        from transformers import AutoImageProcessor, AutoModelForKeypointMatching  # slow, and seldom needed

        self.model = AutoModelForKeypointMatching.from_pretrained(name_or_path, trust_remote_code=False).to(device)
        self.processor = AutoImageProcessor.from_pretrained(name_or_path, trust_remote_code=False)

    def __call__(self, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same `(n, 2)` points in each of two RGB photos."""
        inputs = self.processor([source, target], return_tensors="pt").to(self.model.device, self.model.dtype)
        with torch.inference_mode():
            outputs = self.model(**inputs)
        shapes = [[size_of(photo)[::-1] for photo in (source, target)]]
        (matches,) = self.processor.post_process_keypoint_matching(outputs, shapes, MIN_MATCH_SCORE)
        return matches["keypoints0"].numpy(force=True) + 0.5, matches["keypoints1"].numpy(force=True) + 0.5
