"""The `change-correspondence` command. It parses first and imports the library after, as that takes seconds."""

import argparse
import atexit
import gc
import sys
import traceback
from collections.abc import Sequence
from importlib.util import find_spec, module_from_spec

from . import calibrate, convert, demo, detect, draft, evaluate, export, importing, publish, synthesize, train, watch
from .options import EXIT_CODES

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="change-correspondence", description="Find what changed between two photos.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (
        detect,
        watch,
        demo,
        synthesize,
        draft,
        importing,
        train,
        evaluate,
        calibrate,
        convert,
        export,
        publish,
    ):
        command.add_parser(commands)
    args = parser.parse_args(arguments)
    if arguments is None and needs_only_the_bundled_model(args):
        skip_registration()
        atexit.register(gc.freeze)  # spares Python a last search through all of torch's objects
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except (OSError, ValueError) as error:
        # An error from a data worker comes wrapped in its traceback.
        lines = str(error).strip().splitlines()
        print(f"{parser.prog}: {lines[-1] if 'Original Traceback' in str(error) else ' '.join(lines)}", file=sys.stderr)
    except Exception:  # Python's own code for a crash, 1, would mean "changed"
        traceback.print_exc()
    return EXIT_CODES["error"]


def needs_only_the_bundled_model(args: argparse.Namespace) -> bool:
    return args.run in (detect.run, watch.run) and not (args.model or args.aligner or args.candidate_labels)


def skip_registration() -> None:
    """Let this process import the library's modules without running its `__init__.py`.

    That file registers the library with transformers, which takes seconds, and the bundled model does not need it.
    """
    if spec := find_spec("change_correspondence"):
        sys.modules.setdefault(spec.name, module_from_spec(spec))
