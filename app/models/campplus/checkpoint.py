"""Reads a PyTorch checkpoint, a zip of a pickle and raw tensors, without torch."""

import io
import math
import pickle
from collections import OrderedDict
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from app.features.frames import Floats

Weights = dict[str, Floats]


def read_checkpoint(content: bytes) -> Weights:
    with ZipFile(io.BytesIO(content)) as archive:
        return dict(_TensorUnpickler(archive).load())


class _TensorUnpickler(pickle.Unpickler):
    """Knows the four names that a dictionary of tensors needs, so a pickle can call no other."""

    def __init__(self, archive: ZipFile) -> None:
        super().__init__(io.BytesIO(archive.read("archive/data.pkl")))
        self._archive = archive

    def find_class(self, module: str, name: str) -> object:
        known = {
            "collections.OrderedDict": OrderedDict,
            "torch._utils._rebuild_tensor_v2": _contiguous_tensor,
            "torch.FloatStorage": "<f4",
            "torch.LongStorage": "<i8",
        }
        if f"{module}.{name}" not in known:
            raise pickle.UnpicklingError(f"{module}.{name} has no place in a checkpoint")
        return known[f"{module}.{name}"]

    def persistent_load(self, reference: tuple[str, str, str, str, int]) -> NDArray[np.generic]:
        _, dtype, key, _, _ = reference
        return np.frombuffer(self._archive.read(f"archive/data/{key}"), dtype)


def _contiguous_tensor(
    storage: NDArray[np.generic], offset: int, shape: tuple[int, ...], *_: object
) -> NDArray[np.generic]:
    return storage[offset : offset + math.prod(shape)].reshape(shape)
