"""The command as a process of its own; also for `accelerate launch -m change_correspondence_cli train ...`."""

import gc
import sys

from . import main


def run() -> None:
    # Importing torch makes a million lasting objects. Searching them for garbage would take a quarter of a cold start.
    gc.set_threshold(500_000)
    code = main()
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    run()
