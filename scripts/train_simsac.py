"""Train SimSacModel on an ImageNet backbone. Run it under `accelerate launch` for several GPUs.

A run found in the output folder is resumed.
"""

import argparse
from dataclasses import replace

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import set_seed

from change_correspondence import SimSacConfig, SimSacModel
from change_correspondence.data.photos import PhotoCollection
from change_correspondence.data.storage import read_pairs
from change_correspondence.data.synthesis.pairs import warped_pair
from change_correspondence.training.batches import LabelledBatches, MixedBatches, SyntheticBatches
from change_correspondence.training.loop import log_progress, train
from change_correspondence.training.settings import TrainingSettings

SMALL = {
    "encoder": "mobilenet",
    "working_size": 160,
    "coarse_size": 128,
    "radius": 3,
    "cosine_correlation": True,
    "decoder_widths": [64, 48, 32, 24, 16],
    "refinement_widths": [16, 16, 16, 16],
    "refinement_dilations": [1, 2, 4, 1],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder with images/ and instances.json")
    parser.add_argument("output")
    parser.add_argument("--pairs", help="labelled pairs with masks, for every second batch")
    parser.add_argument("--steps", type=int, default=208_000, help="default: 25 epochs of 200,000 pairs")
    parser.add_argument("--batch-size", type=int, default=24, help="pairs a step in each process")
    parser.add_argument("--small", action="store_true", help="MobileNet at 160 px and a faster optimiser, for a CPU")
    parser.add_argument("--workers", type=int, default=0, help="data processes beside each training process")
    args = parser.parse_args()
    log_progress()

    set_seed(0)
    model = SimSacModel(SimSacConfig(**SMALL if args.small else {}))
    model.backbone.load_timm_weights(load_file(hf_hub_download(model.backbone.pretrained, "model.safetensors")))
    side = model.config.working_size
    sizes = {(side * 4 // 3, side): 1.0}
    sources = [SyntheticBatches(model.config, PhotoCollection(args.photos), args.batch_size, 0, sizes, warped_pair)]
    if args.pairs:
        sources.append(LabelledBatches(model.config, read_pairs(args.pairs), args.batch_size))
    if args.small:
        settings = TrainingSettings(args.steps, 5e-3, max_gradient_norm=None, average_over_steps=50)
    else:
        milestones = tuple(args.steps * epoch // 25 for epoch in (12, 20, 23))
        constant = TrainingSettings.published(args.steps)
        settings = replace(constant, optimizer="adamw", weight_decay=4e-4, halve_at=milestones)
    train(model, MixedBatches(sources), args.output, replace(settings, workers=args.workers))


if __name__ == "__main__":
    main()
