"""For `accelerate launch -m change_correspondence_cli train ...`."""

import sys

from . import main

if __name__ == "__main__":
    sys.exit(main())
