"""Names as they may appear in something that is made to be shared."""

import re
from pathlib import PureWindowsPath


def has_scheme(name: str) -> bool:
    return bool(re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", name))


def shareable(name: str, parts: int = 1) -> str:
    """A path's last `parts`; or a URL without its user, password and query, which may hold a token."""
    if has_scheme(name):
        scheme, _, rest = name.partition("://")
        # People leave /, ? and # unescaped in passwords. Some cameras take theirs in the path, as `password=...`.
        without_query = re.split(r"[?#]", rest.rpartition("@")[2])[0]
        return f"{scheme}://{re.sub(r'[^/]*=.*', '', without_query)}"
    path = PureWindowsPath(name)  # it splits at either kind of slash
    return "/".join(path.relative_to(path.anchor).parts[-parts:])
