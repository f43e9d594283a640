"""Reads pickles that others published, without running code from them. Only what is listed here is ever looked up."""

import codecs
import gzip
import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy._core import multiarray, numeric

DATA_BUILDERS: dict[tuple[str, str], Any] = {
    ("collections", "OrderedDict"): OrderedDict,
    ("_codecs", "encode"): codecs.encode,  # how protocol 2 stores bytes
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy._core.multiarray", "_reconstruct"): multiarray._reconstruct,
    ("numpy._core.multiarray", "scalar"): multiarray.scalar,
    ("numpy._core.numeric", "_frombuffer"): numeric._frombuffer,  # type: ignore[attr-defined]
}
TENSOR_BUILDERS: dict[tuple[str, str], Any] = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): torch._utils._rebuild_tensor_v2,
    ("torch._utils", "_rebuild_parameter"): torch._utils._rebuild_parameter,
}


class DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if builder := DATA_BUILDERS.get((module.replace("numpy.core", "numpy._core"), name)):
            return builder
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")


class Inert:
    """Stands in for any other class or function, and forgets all that it is given."""

    def forget(self, *args: Any, **kwargs: Any) -> None:
        pass

    __init__ = __call__ = __setstate__ = __setitem__ = append = extend = add = forget


class TensorUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return TENSOR_BUILDERS.get((module, name), Inert)


@contextmanager
def reading(path: Path) -> Iterator[io.BytesIO]:
    """The file's bytes. A damaged pickle can raise nearly anything; it all becomes one error that names the file."""
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    try:
        yield io.BytesIO(gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes())
    except Exception as error:
        raise ValueError(f"{path} cannot be read: {error}") from error


def load_pickle(path: Path) -> Any:
    with reading(path) as file:
        return DataUnpickler(file).load()


def load_npy(path: Path) -> np.ndarray:
    with reading(path) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        if read_header(file)[2].hasobject:
            return DataUnpickler(file).load()
        file.seek(0)
        return np.load(file, allow_pickle=False)


def load_tensors(path: Path) -> Any:
    """A `torch.save` file, with every object other than tensors and plain containers left `Inert`.

    `weights_only=True` would refuse the settings and callbacks that Lightning stores beside the weights.
    """
    with reading(path) as file:
        # torch takes other roads for tar and TorchScript files, on which our unpickler is not in charge.
        is_zip = file.getvalue().startswith(b"PK\x03\x04")
        if not is_zip or any(name.lower().endswith("constants.pkl") for name in zipfile.ZipFile(file).namelist()):
            raise ValueError("it is not a checkpoint as torch.save has written them since version 1.6")
        file.seek(0)
        restricted = SimpleNamespace(Unpickler=TensorUnpickler, __name__=__name__)
        return torch.load(file, "cpu", pickle_module=restricted, weights_only=False)
