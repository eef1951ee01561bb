"""Chroma's vector index. We never search it, but it holds the vectors and slows every write."""

from contextlib import suppress
from typing import Any

import numpy as np
from chromadb.errors import InternalError

# Each write rereads every row since the last sync, so syncing often is faster. It also gives a
# crash more chances to tear the index, which we can mend in a folder, but not behind a server.
_FOLDER_SYNC_ROWS, _SERVER_SYNC_ROWS = 50, 1_000
_FIRST_SLOTS = 100


def configuration(*, in_folder: bool) -> dict[str, Any]:
    rows = _FOLDER_SYNC_ROWS if in_folder else _SERVER_SYNC_ROWS
    return {"hnsw": {"sync_threshold": rows, "max_neighbors": 4, "ef_construction": 8}}


def pace(collection: Any, *, in_folder: bool) -> None:
    """Set how often it syncs. Chroma reads that once, when it first needs the index."""
    rows = configuration(in_folder=in_folder)["hnsw"]["sync_threshold"]
    if (found := collection.configuration_json.get("hnsw")) and found["sync_threshold"] != rows:
        with suppress(InternalError):  # it fails beside any other write; the next open tries again
            collection.modify(configuration={"hnsw": {"sync_threshold": rows}})


def prime(collection: Any, width: int) -> None:
    """Until its first sync, Chroma lays out the index file from uninitialised memory at every
    open, and that can hold any text this process has seen. So fill it with noise, which syncs it.
    """
    ids = [f"noise-{slot}" for slot in range(_FIRST_SLOTS)]
    noise = np.random.default_rng(0).random((len(ids), width))
    collection.upsert(ids, noise, [{"kind": "noise"}] * len(ids))
    collection.delete(ids[1:])  # an index with no live row would be laid out anew
