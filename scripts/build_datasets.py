"""Build the project's synthetic datasets: one for each preset, with splits and each row's sources and licences.

The same command resumes. `change-correspondence publish dataset OUTPUT/PRESET` uploads one.
"""

import argparse
import sys
from pathlib import Path

from change_correspondence_cli import main as command
from change_correspondence_cli.synthesize import PRESETS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `synthesize`.")
    parser.add_argument("photos", help="a folder of photos with COCO or Open Images masks")
    parser.add_argument("output", type=Path)
    parser.add_argument("--pairs", type=int, default=20_000, help="in each training split; validation gets 1 in 20")
    args, options = parser.parse_known_args()
    sizes = "--pairs", str(args.pairs), "--validation-pairs", str(max(1, args.pairs // 20))
    for preset in PRESETS:
        if code := command(
            ["synthesize", args.photos, str(args.output / preset), "--preset", preset, *sizes, *options]
        ):
            return code
    return 0


if __name__ == "__main__":
    sys.exit(main())
