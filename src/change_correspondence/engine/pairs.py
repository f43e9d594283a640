"""The forms in which users give pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..io.images import ImageInput, is_image

Pair = Sequence[ImageInput] | Mapping[str, Any]


def is_pair(inputs: Any) -> bool:
    """Whether `inputs` is meant as one pair rather than many."""
    return isinstance(inputs, Mapping) or (isinstance(inputs, list | tuple) and any(map(is_image, inputs)))


def as_rows(inputs: Any) -> Any:
    """A table of columns as a list of pairs: a DataFrame, or a slice or batch of a dataset. Anything else stays."""
    is_table = hasattr(inputs, "iloc") or (isinstance(inputs, Mapping) and isinstance(inputs.get("before"), list))
    if not is_table:
        return inputs
    if not {"before", "after"} <= set(inputs.keys()):
        raise ValueError(f'a table of pairs needs the columns "before" and "after", but has {list(inputs.keys())}')
    if getattr(inputs, "ndim", 2) == 1:  # one row of a DataFrame
        return inputs["before"], inputs["after"]
    return list(zip(inputs["before"], inputs["after"], strict=True))


def images_of(pair: Pair) -> tuple[ImageInput, ImageInput]:
    if isinstance(pair, Mapping):
        if not {"before", "after"} <= pair.keys():
            raise ValueError(f'a pair needs the keys "before" and "after", but has {list(pair)}')
        pair = pair["before"], pair["after"]
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise ValueError('a pair is two images: (before, after) or {"before": ..., "after": ...}')
    return pair[0], pair[1]
