"""HTML from the templates beside this file. Whatever goes in is escaped."""

import base64
import io

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from PIL import Image

from ..drawing import COLORS
from .words import details, headline


def data_uri(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


ENVIRONMENT = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
ENVIRONMENT.globals.update(headline=headline, details=details, colors=COLORS)


def template(name: str) -> Template:
    return ENVIRONMENT.get_template(name)
