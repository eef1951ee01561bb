"""The embedding table, which is most of the backbone and so stays on disk."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from lemon_agent.core.rows import Array
from lemon_agent.settings import CACHED_EMBEDDINGS

_TYPES = {"F32": "<f4", "F16": "<f2"}


class Table:
    """One matrix of a safetensors file.

    That library maps the file, and every row read would leave many pages around it resident.
    """

    def __init__(self, path: Path, name: str) -> None:
        with path.open("rb") as file:
            tensor = json.loads(file.read(int.from_bytes(file.read(8), "little")))[name]
            self._start = file.tell() + tensor["data_offsets"][0]
        self._path, self._type = path, np.dtype((_TYPES[tensor["dtype"]], tensor["shape"][1]))
        self.row = lru_cache(CACHED_EMBEDDINGS)(self._read)

    def _read(self, number: int) -> Array:
        offset = self._start + number * self._type.itemsize
        return np.fromfile(self._path, self._type, count=1, offset=offset)
