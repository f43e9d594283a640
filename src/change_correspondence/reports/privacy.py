"""Names as they may appear in something that is made to be shared."""

from pathlib import PureWindowsPath
from urllib.parse import urlsplit

from ..io.images import is_url


def shareable(name: str, parts: int = 1) -> str:
    """A path's last `parts`; or a URL without its user, password and query, which may hold a token."""
    if is_url(name):
        url = urlsplit(name)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    path = PureWindowsPath(name)  # it splits at either kind of slash
    return "/".join(path.relative_to(path.anchor).parts[-parts:])
