"""Reads and writes a collection's records, in batches that Chroma takes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from chromadb.errors import InternalError

from lemon_agent.models.encoder import Array
from lemon_agent.store.records import Record

BATCH_ROWS = 5_000  # Chroma takes at most 5,461

Embed = Callable[[str, str, dict[str, Any]], Array]  # from an id, a document and its metadata


def pages(
    collection: Any, embed: Embed | None, where: dict[str, str] | None = None
) -> Iterator[list[Record]]:
    """Vectors that were lost with a torn index are made again by `embed`, and stored."""
    for offset in count(0, BATCH_ROWS):
        query = {"where": where, "limit": BATCH_ROWS, "offset": offset}
        try:
            page = collection.get(**query, include=["documents", "metadatas", "embeddings"])
        except InternalError:
            if not embed:
                raise
            page = collection.get(**query, include=["documents", "metadatas"])
            page["embeddings"] = list(map(embed, page["ids"], page["documents"], page["metadatas"]))
            collection.upsert(page["ids"], page["embeddings"])
        columns = page["ids"], page["documents"], page["metadatas"], page["embeddings"]
        yield [Record(*fields) for fields in zip(*columns, strict=True)]
        if len(page["ids"]) < BATCH_ROWS:
            return


def write(collection: Any, records: Sequence[Record]) -> None:
    if records:
        ids, documents, metadatas, vectors = map(list, zip(*records, strict=True))
        collection.upsert(ids, np.array(vectors), metadatas, documents)
