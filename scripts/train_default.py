"""Train the default architecture on pairs synthesised from photos and from real views of places.

Without --start, it trains the large network from ImageNet weights, with settings for one GPU and 16 cores.
With --start, it goes on from that checkpoint, with settings for one CPU core.
"""

import argparse
from functools import partial
from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import set_seed

from change_correspondence import ChangeCorrespondenceConfig, ChangeCorrespondenceModel
from change_correspondence.data.photos import PhotoCollection
from change_correspondence.data.places import PlaceCollection
from change_correspondence.data.synthesis.pairs import training_pair
from change_correspondence.training.batches import SyntheticBatches
from change_correspondence.training.loop import log_progress, train
from change_correspondence.training.settings import TrainingSettings

ARCHITECTURE = {
    "largest_whole_side": 480,
    "coarse_width": 128,
    "fine_width": 64,
    "detail_width": 32,
    "attention_rounds": 1,
    "working_size": 384,
}


class Recipe(NamedTuple):
    frame_sizes: dict[tuple[int, int], float]  # each size's share of the batches
    batch_size: int
    uses: int  # of each batch, mirrored or recoloured; a GPU learns faster than its CPUs make pairs
    learning_rate: float
    backbone_learning_rate: float


FROM_IMAGENET = Recipe({(384, 288): 0.4, (320, 224): 0.3, (288, 384): 0.12, (448, 320): 0.18}, 48, 3, 2.5e-3, 2e-4)
GOING_ON = Recipe({(320, 224): 0.45, (256, 192): 0.3, (224, 320): 0.1, (384, 288): 0.15}, 8, 1, 1e-3, 1e-4)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photos", help="a folder with images/ and instances.json")
    add("output", help="where checkpoints go; a run found there is resumed")
    add("--places", help="a folder with a subfolder of unchanged views for each place")
    add("--start", help="a checkpoint to go on from, in place of ImageNet weights")
    add("--seed", type=int, default=0, help="give another with --start, for new pairs")
    add("--steps", type=int, default=9000)
    add("--max-minutes", type=float, help="end sooner if need be; the learning rate falls accordingly")
    add("--batch-size", type=int, help="pairs a step in each process")
    add("--workers", type=int, default=0, help="synthesis processes beside each training process")
    return parser.parse_args()


def starting_model(start: str | None) -> ChangeCorrespondenceModel:
    if start:
        return ChangeCorrespondenceModel.from_pretrained(start, frozen_stages=3)
    model = ChangeCorrespondenceModel(ChangeCorrespondenceConfig(**ARCHITECTURE, frozen_stages=0))
    model.backbone.load_timm_weights(load_file(hf_hub_download(model.backbone.pretrained, "model.safetensors")))
    return model


def main() -> None:
    args = parse_arguments()
    log_progress()
    set_seed(args.seed)
    model, recipe = starting_model(args.start), GOING_ON if args.start else FROM_IMAGENET
    make_pair = partial(training_pair, places=PlaceCollection(args.places) if args.places else None)
    photos = PhotoCollection(args.photos)
    batch_size = args.batch_size or recipe.batch_size
    batches = SyntheticBatches(model.config, photos, batch_size, args.seed, recipe.frame_sizes, make_pair)
    settings = TrainingSettings(
        args.steps,
        learning_rate=recipe.learning_rate,
        backbone_learning_rate=recipe.backbone_learning_rate,
        warmup_steps=100,
        decay_share=0.6,
        save_every=400,
        workers=args.workers,
        max_minutes=args.max_minutes,
        mixed_precision="bf16" if torch.cuda.is_available() else None,
    )
    train(model, batches, args.output, settings, uses=recipe.uses)


if __name__ == "__main__":
    main()
