"""Calibrate a trained default model, and store it in the package in half precision."""

import argparse

import torch
from transformers import AutoModel

from change_correspondence import DEFAULT_CHECKPOINT, ChangeCorrespondencePipeline
from change_correspondence.data.storage import read_pairs
from change_correspondence.evaluation.ranking import judge_ranked
from change_correspondence.evaluation.thresholds import threshold_for_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="the output folder of train_default.py")
    parser.add_argument("unchanged", help="the suite of that name from make_validation.py")
    parser.add_argument("--rate", type=float, default=0.05, help="false changes an unchanged pair")
    parser.add_argument("--output", default=DEFAULT_CHECKPOINT)
    args = parser.parse_args()

    model = AutoModel.from_pretrained(args.run).half().float()
    model.config.pixels_are_fallback, model.config.frozen_stages = False, 6
    judgements = judge_ranked(ChangeCorrespondencePipeline(model), read_pairs(args.unchanged))
    threshold = threshold_for_rate(judgements, args.rate)
    model.config.threshold = threshold
    model.half().save_pretrained(args.output)
    model.config.dtype = torch.float32  # what loading computes in; few CPUs are fast in half precision
    model.config.save_pretrained(args.output)
    print(f"Saved to {args.output} with threshold {threshold}")


if __name__ == "__main__":
    main()
