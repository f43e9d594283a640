"""Chooses a label for an object, with a zero-shot image model."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForZeroShotImageClassification, AutoProcessor

from .preprocess.loading import LoadedPhoto

DEFAULT_LABELER = "google/siglip2-base-patch16-224"
PROMPTS = ("a photo of a {}.", "a close-up photo of the {}.", "a blurry, cropped photo of a {}.")
# A label has to beat these, or none of them fits.
OTHER_THINGS = ("object", "wall", "floor", "shadow")
OTHERS_HANDICAP = 0.0  # of cosine similarity
MARGIN = 0.15  # of a box's longer side; some context helps
BATCH_SIZE = 16


class Labeler:
    """`name` is the Hub name or folder of a transformers model such as SigLIP or CLIP."""

    def __init__(self, name: str | os.PathLike = DEFAULT_LABELER, device: torch.device | str = "cpu") -> None:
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


def object_crop(photo: LoadedPhoto, box: np.ndarray) -> np.ndarray:
    margin = MARGIN * (box[2:] - box[:2]).max()
    return photo.crop(box + margin * np.array([-1, -1, 1, 1]))
