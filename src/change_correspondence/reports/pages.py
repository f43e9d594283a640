"""HTML from the templates beside this file. Whatever goes in is escaped."""

import base64
import hashlib
import io

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from PIL import Image

from ..drawing import COLORS
from .words import summary, tally


def data_uri(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "WEBP", quality=68, method=1)
    return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()


def sha256(script: str) -> str:
    """For a page's security policy, which then lets this script run and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


ENVIRONMENT = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
ENVIRONMENT.globals.update(summary=summary, tally=tally, sha256=sha256, colors=COLORS)


def template(name: str) -> Template:
    return ENVIRONMENT.get_template(name)
