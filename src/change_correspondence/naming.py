"""Chooses a label for an object, with a zero-shot image model."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import torch

from .geometry import rescale, resize, size_of
from .preprocess.loading import LoadedPair

DEFAULT_LABELER = "google/siglip2-base-patch16-224"
PROMPTS = ("a photo of a {}.", "a close-up photo of the {}.", "a blurry, cropped photo of a {}.")
# A label has to beat these, or none of them fits.
OTHER_THINGS = ("object", "wall", "floor", "shadow")
OTHERS_HANDICAP = 0.02  # of cosine similarity
MARGIN = 0.15  # of a box's longer side; some context helps
LONGEST_CROP, DIFFERENT_LEVELS = 224, 20
FADING, GREY = 0.85, 200
BATCH_SIZE = 16


class Labeler:
    """`name` is the Hub name or folder of a transformers model such as SigLIP or CLIP."""

    def __init__(self, name: str | os.PathLike = DEFAULT_LABELER, device: torch.device | str = "cpu") -> None:
        from transformers import AutoModelForZeroShotImageClassification, AutoProcessor  # slow to import

        self.processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)
        model = AutoModelForZeroShotImageClassification.from_pretrained(name, trust_remote_code=False)
        self.model: Any = model.to(device).eval()

    def __call__(self, crops: Sequence[np.ndarray], labels: tuple[str, ...]) -> list[str | None]:
        similarity = self.similarity(crops, labels + OTHER_THINGS)
        similarity[:, len(labels) :] -= OTHERS_HANDICAP
        return [labels[best] if best < len(labels) else None for best in similarity.argmax(1).tolist()]

    @torch.inference_mode()
    def similarity(self, crops: Sequence[np.ndarray], labels: tuple[str, ...]) -> np.ndarray:
        features = []
        for start in range(0, len(crops), BATCH_SIZE):
            inputs = self.processor(images=list(crops[start : start + BATCH_SIZE]), return_tensors="pt")
            features.append(self.model.get_image_features(**inputs.to(self.model.device)).pooler_output)
        images = torch.nn.functional.normalize(torch.cat(features), dim=-1)
        return (images @ label_features(self, labels).T).numpy(force=True)


@lru_cache(maxsize=4)
def label_features(labeler: Labeler, labels: tuple[str, ...]) -> torch.Tensor:
    """For each label, the mean over the prompts."""
    texts = [prompt.format(label.lower()) for label in labels for prompt in PROMPTS]
    length = labeler.model.config.text_config.max_position_embeddings  # SigLIP was trained on full-length padding
    inputs = labeler.processor(
        text=texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
    )
    features = labeler.model.get_text_features(**inputs.to(labeler.model.device)).pooler_output
    means = torch.nn.functional.normalize(features, dim=-1).unflatten(0, (len(labels), -1)).mean(1)
    return torch.nn.functional.normalize(means, dim=-1)


@lru_cache(maxsize=1)
def load_labeler(name: str | os.PathLike = DEFAULT_LABELER, device: torch.device | str = "cpu") -> Labeler:
    return Labeler(name, device)


def object_crop(photos: LoadedPair, boxes: np.ndarray, side: int) -> np.ndarray:
    """A square picture of the object in photo `side`, with what the other photo shows too faded out."""
    margins = MARGIN * (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True) * [-1, -1, 1, 1]
    own, other = (photos[index].crop(boxes[index] + margins[index]) for index in (side, 1 - side))
    own = rescale(own, min(1, LONGEST_CROP / max(size_of(own))))
    differs = cv2.absdiff(own, resize(other, size_of(own))).max(-1) > DIFFERENT_LEVELS
    is_object = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    kept = 1 - FADING + FADING * cv2.blur(is_object.astype(np.float32), (5, 5))
    faded = cv2.blendLinear(own, np.full_like(own, GREY), kept, 1 - kept)
    across, down = (max(size_of(own)) - np.array(size_of(own))) // 2
    return np.pad(faded, ((down, down), (across, across), (0, 0)), constant_values=GREY)
