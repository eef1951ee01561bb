"""Reads and writes a collection's records, in batches that Chroma takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from chromadb.errors import InternalError

from lemon_agent.models.encoder import Array
from lemon_agent.store.records import Record

BATCH_ROWS = 5_000  # Chroma takes at most 5,461
_RETRIES = 3

Embed = Callable[[str, str, dict[str, Any]], Array]  # from an id, a document and its metadata


def pages(
    collection: Any, embed: Embed | None, *, mend: bool = False, **selection: Any
) -> Iterator[list[Record]]:
    """Vectors that were lost with a torn index are made again by `embed`.

    `mend` stores them. That is for a sole writer: it would bring back a row deleted meanwhile.
    """
    for offset in count(0, BATCH_ROWS):
        get = partial(collection.get, **selection, limit=BATCH_ROWS, offset=offset)
        try:
            page = _with_vectors(get)
        except InternalError:
            if not embed:
                raise
            page = get(include=["documents", "metadatas"])
            page["embeddings"] = list(map(embed, page["ids"], page["documents"], page["metadatas"]))
            if mend:
                collection.upsert(page["ids"], page["embeddings"])
        columns = page["ids"], page["documents"], page["metadatas"], page["embeddings"]
        yield [Record(*fields) for fields in zip(*columns, strict=True)]
        if len(page["ids"]) < BATCH_ROWS:
            return


def write(collection: Any, records: Sequence[Record]) -> None:
    if records:
        ids, documents, metadatas, vectors = map(list, zip(*records, strict=True))
        collection.upsert(ids, np.array(vectors), metadatas, documents)


def _with_vectors(get: Callable[..., Any]) -> Any:
    """Chroma also misses a vector, briefly, while another client deletes its row."""
    attempt = partial(get, include=["documents", "metadatas", "embeddings"])
    for _ in range(_RETRIES):
        with suppress(InternalError):
            return attempt()
    return attempt()
