"""Finds a folder's passages that are too old for the cache, in a Chroma collection for each user.

It holds vectors and opaque ids alone, and is built again from the rows if it is lost. Chroma cannot
erase one vector, so it is also dropped when one of its passages goes.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from chromadb.errors import NotFoundError

from lemon_agent.core.rows import Array, PassageRow, Row
from lemon_agent.store import hnsw
from lemon_agent.store.base import FORMAT
from lemon_agent.store.embedded import INDEXED_BELOW, Embedded

_BATCH_ROWS = 1_000
_HNSW = {"max_neighbors": 16, "ef_construction": 64, "sync_threshold": hnsw.FIRST_SLOTS}


class BacklogIndex:
    def __init__(self, chroma: Embedded) -> None:
        self._chroma = chroma

    def extend(self, owner: str, below: int, passages: Callable[..., Iterator[Row]]) -> None:
        """Take in `passages(floor=...)`, from where it has come to."""
        with self._chroma.turn("index"):
            if (metadata := self._open(owner).metadata)[INDEXED_BELOW] >= below:
                return
        missing = passages(floor=metadata[INDEXED_BELOW])
        while batch := list(islice(missing, _BATCH_ROWS)):
            with self._chroma.turn("index"):
                _upsert(self._open(owner), batch)
        with self._chroma.turn("index"):
            self._open(owner).modify(metadata={**metadata, INDEXED_BELOW: below})

    def nearest(self, owner: str, vector: Array, count: int) -> list[str]:
        with self._chroma.turn("read"):
            return self._open(owner).query(vector[None], n_results=count, include=[])["ids"][0]

    def drop(self, owner: str) -> None:
        with self._chroma.turn("read"), suppress(NotFoundError):
            self._chroma.client.delete_collection(_name(owner))
            self._chroma.scrub()

    def _open(self, owner: str) -> Any:
        return self._chroma.collection(
            _name(owner), {"lemon_format": FORMAT, INDEXED_BELOW: 0}, {"hnsw": _HNSW}
        )


def _name(owner: str) -> str:
    return f"lemon-index-{owner}"


def _upsert(collection: Any, rows: Iterable[Row]) -> None:
    if passages := [row for row in rows if isinstance(row, PassageRow) and row.vector.size]:
        if not collection.count():
            hnsw.prime(collection, passages[0].vector.size)
        collection.upsert([row.id for row in passages], np.array([row.vector for row in passages]))
