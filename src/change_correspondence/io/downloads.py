"""Fetches an image from a URL, within limits."""

import time
from functools import cached_property

from huggingface_hub import get_session

URL_TIMEOUT_SECONDS = 30
MOST_DOWNLOAD_BYTES, MOST_DOWNLOAD_SECONDS = 400_000_000, 300


def is_url(image: object) -> bool:
    return isinstance(image, str) and image.startswith(("http://", "https://"))


class Download(str):
    """A URL that keeps what it has fetched."""

    @cached_property
    def content(self) -> bytes:
        return download(self)


def download(url: str) -> bytes:
    deadline, content = time.monotonic() + MOST_DOWNLOAD_SECONDS, bytearray()
    try:
        with get_session().stream("GET", url, timeout=URL_TIMEOUT_SECONDS, follow_redirects=True) as response:
            if not response.is_success:
                raise OSError(f"HTTP status {response.status_code}")
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MOST_DOWNLOAD_BYTES or time.monotonic() > deadline:
                    limits = f"{MOST_DOWNLOAD_BYTES // 10**6} MB or {MOST_DOWNLOAD_SECONDS} seconds"
                    raise OSError(f"it went past {limits}; give the address of a photo, not of a stream")
    except Exception as error:  # the client's exception types change between huggingface_hub releases
        raise OSError(f"download failed: {error}") from error
    return bytes(content)
