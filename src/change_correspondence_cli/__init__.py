"""The `change-correspondence` command. It parses first and imports the library after, as that takes seconds."""

import argparse
import sys
from collections.abc import Sequence

from . import convert, detect, evaluate, importing


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="change-correspondence", description="Find what changed between two photos.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in detect, evaluate, importing, convert:
        command.add_parser(commands)
    args = parser.parse_args(arguments)
    try:
        args.run(args)
    except (OSError, ValueError) as error:
        print(f"{parser.prog}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
    return 0
