"""Train CywsModel: as CYWS did (CenterNet loss alone), or with --start as the WACV 2025 paper fine-tunes it (Eq. 2).

Run it under `accelerate launch` for several GPUs. A run found in the output folder is resumed.
"""

import argparse
import json
import math
from functools import partial
from pathlib import Path

from accelerate import PartialState
from numpy.random import Generator
from transformers import ResNetModel, set_seed

from change_correspondence import CywsConfig, CywsModel
from change_correspondence.data.augmentation import random_views
from change_correspondence.data.benchmarks.coco_inpainted import CocoInpainted
from change_correspondence.data.photos import PhotoCollection
from change_correspondence.data.schema import LabelledPair
from change_correspondence.data.storage import read_pairs
from change_correspondence.training.batches import LabelledBatches, SyntheticBatches
from change_correspondence.training.loop import log_progress, train
from change_correspondence.training.settings import TrainingSettings

SMALL = {
    "encoder_layer_type": "basic",
    "encoder_widths": [64, 128, 256, 512],
    "encoder_depths": [2, 2, 2, 2],
    "attention_widths": [64, 64, 32],
    "decoder_widths": [64, 64, 32, 16, 16],
    "working_size": 128,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder to train on")
    parser.add_argument("output")
    parser.add_argument("--start", help="a CYWS checkpoint to fine-tune; without it, training starts from ImageNet")
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--steps", type=int, help="in place of --epochs")
    parser.add_argument("--learning-rate", type=float, help="default: 1e-4, or 2e-3 with --small")
    parser.add_argument("--batch-size", type=int, default=16, help="pairs a step in each process")
    parser.add_argument("--config", type=json.loads, default={}, help="CywsConfig fields: '{\"detr_weight\": 0.0}'")
    parser.add_argument("--small", action="store_true", help="ResNet-18 at 128 px and a faster optimiser, for a CPU")
    parser.add_argument(
        "--layout",
        choices=("coco-inpainted", "pairs", "photos"),
        default="coco-inpainted",
        help="the published download; labelled pairs; or COCO-format photos to synthesise pairs from",
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=0, help="data processes beside each training process")
    args = parser.parse_args()
    if args.layout == "photos" and not args.steps:
        parser.error("synthetic pairs have no epochs: give --steps")
    return args


def starting_model(args: argparse.Namespace) -> CywsModel:
    if args.start:
        settings = {"detr_weight": 3.0, "contrastive_weight": 2.0} | args.config
        return CywsModel.from_pretrained(args.start, **settings)
    settings = (SMALL if args.small else {}) | {"detr_weight": 0.0, "contrastive_weight": 0.0} | args.config
    model = CywsModel(CywsConfig(**settings))
    encoder = ResNetModel.from_pretrained("microsoft/resnet-18" if args.small else "microsoft/resnet-50")
    model.backbone.load_state_dict(encoder.state_dict())
    return model


def draw_and_warp(photos: CocoInpainted, rng: Generator, index: str) -> LabelledPair:
    return random_views(rng, photos.draw(rng, index))


def training_batches(args: argparse.Namespace, config: CywsConfig) -> LabelledBatches | SyntheticBatches:
    if args.layout == "photos":
        sizes = {(config.working_size * 5 // 4, config.working_size): 1.0}
        return SyntheticBatches(config, PhotoCollection(args.data), args.batch_size, args.seed, sizes)
    if args.layout == "pairs":
        return LabelledBatches(config, read_pairs(args.data), args.batch_size, args.seed, random_views)
    photos = CocoInpainted(Path(args.data, "train"), "train", as_published=True)
    return LabelledBatches(config, photos.indices, args.batch_size, args.seed, partial(draw_and_warp, photos))


def main() -> None:
    args = parse_arguments()
    if unknown := [name for name in args.config if not hasattr(CywsConfig, name)]:
        raise SystemExit(f"CywsConfig has no field {', '.join(unknown)}")
    log_progress()
    set_seed(args.seed)
    model = starting_model(args)
    batches = training_batches(args, model.config)
    steps = args.steps or math.ceil(args.epochs * len(batches.items) / args.batch_size / PartialState().num_processes)
    if args.small:
        settings = TrainingSettings(steps, args.learning_rate or 2e-3, average_over_steps=50, save_every=100)
    else:
        settings = TrainingSettings.published(steps, args.learning_rate or 1e-4)
    settings.workers = args.workers
    train(model, batches, args.output, settings)


if __name__ == "__main__":
    main()
