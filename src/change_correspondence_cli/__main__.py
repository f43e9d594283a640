"""The command as a process of its own; also for `accelerate launch -m change_correspondence_cli train ...`."""

import gc
import sys

from . import main


def run() -> None:
    # Importing torch makes a million lasting objects. Searching them for garbage would take a second.
    gc.set_threshold(500_000)
    sys.exit(main())


if __name__ == "__main__":
    run()
