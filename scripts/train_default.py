"""Train the default model from ImageNet weights on pairs synthesised from a folder of COCO-format photos."""

import argparse

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import set_seed

from change_correspondence.data.photos import PhotoCollection
from change_correspondence.models.default.configuration import ChangeCorrespondenceConfig
from change_correspondence.models.default.modeling import ChangeCorrespondenceModel
from change_correspondence.training.batches import SyntheticBatches
from change_correspondence.training.loop import log_progress, train
from change_correspondence.training.settings import TrainingSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder with images/ and instances.json")
    parser.add_argument("output", help="where checkpoints go; a run found there is resumed")
    parser.add_argument("--start", help="a checkpoint to go on from, in place of ImageNet weights")
    parser.add_argument("--seed", type=int, default=0, help="give another with --start, for new pairs")
    parser.add_argument("--steps", type=int, default=9000)
    parser.add_argument("--batch-size", type=int, default=8, help="pairs a step in each process")
    parser.add_argument("--workers", type=int, default=0, help="synthesis processes beside each training process")
    args = parser.parse_args()
    log_progress()

    set_seed(args.seed)
    if args.start:
        model = ChangeCorrespondenceModel.from_pretrained(args.start)
    else:
        model = ChangeCorrespondenceModel(ChangeCorrespondenceConfig())
        model.backbone.load_timm_weights(load_file(hf_hub_download(model.backbone.pretrained, "model.safetensors")))
    batches = SyntheticBatches(model.config, PhotoCollection(args.photos), args.batch_size, args.seed)
    train(model, batches, args.output, TrainingSettings(args.steps, workers=args.workers))


if __name__ == "__main__":
    main()
