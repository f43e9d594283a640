"""What the demo's tabs have in common."""

import re
from pathlib import Path
from typing import Any

from ..reports.pages import template

KEPT_SECONDS = 3600  # photos and results are deleted after this
# Every action runs, and in turn, so that a slow earlier one cannot undo a later one.
IN_TURN: dict[str, Any] = {"concurrency_id": "all", "trigger_mode": "multiple"}
UNLISTED: dict[str, Any] = IN_TURN | {"api_visibility": "private", "show_progress": "hidden"}
Updates = dict[Any, Any]


def notice(words: str, kind: str = "error") -> str:
    return template("verdict.html").render(kind=kind, lines=[words], names=None)


def in_plain_words(error: Exception, *paths: str | None) -> str:
    """The message without the server's folders, or the names that options have in Python."""
    message = str(error)
    for path in filter(None, paths):
        message = message.replace(path, Path(path).name)
    return re.sub(r"min_size=?", "A smallest change of ", message)
