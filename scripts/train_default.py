"""Train the default model on pairs synthesised from photos and from real views of places."""

import argparse
from functools import partial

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

WORKING_SIZE = 320  # larger than most training frames, as it finds more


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
    add("--batch-size", type=int, default=8, help="pairs a step in each process")
    add("--workers", type=int, default=0, help="synthesis processes beside each training process")
    return parser.parse_args()


def starting_model(start: str | None) -> ChangeCorrespondenceModel:
    if start:
        return ChangeCorrespondenceModel.from_pretrained(start)
    model = ChangeCorrespondenceModel(ChangeCorrespondenceConfig(working_size=WORKING_SIZE))
    model.backbone.load_timm_weights(load_file(hf_hub_download(model.backbone.pretrained, "model.safetensors")))
    return model


def main() -> None:
    args = parse_arguments()
    log_progress()
    set_seed(args.seed)
    model = starting_model(args.start)
    make_pair = partial(training_pair, places=PlaceCollection(args.places) if args.places else None)
    photos = PhotoCollection(args.photos)
    batches = SyntheticBatches(model.config, photos, args.batch_size, args.seed, make_pair=make_pair)
    settings = TrainingSettings(args.steps, workers=args.workers, max_minutes=args.max_minutes)
    train(model, batches, args.output, settings)


if __name__ == "__main__":
    main()
