"""A Chroma database, opened once in a process however many memories use it."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

import chromadb
import httpx
import numpy as np
from chromadb.api import ClientAPI

from lemon_agent.errors import LemonError, StoreError
from lemon_agent.settings import CACHED_ROWS
from lemon_agent.store.cache import LedgerCache
from lemon_agent.store.folder import Folder
from lemon_agent.store.records import Record

Location = str | os.PathLike[str] | ClientAPI

BATCH_ROWS = 5_000  # Chroma takes at most 5,461
_FIRST_INDEX_SLOTS = 100
_USER_LOCKS = 64
_SERVER_TIMEOUT = httpx.Timeout(60, connect=5)


class Database:
    _open: ClassVar[dict[object, "Database"]] = {}
    _registry_lock = threading.RLock()  # a finalizer may release while an acquire is under way

    @classmethod
    def acquire(cls, location: Location) -> "Database":
        key = _resolve(location)
        with cls._registry_lock:
            database = cls._open.get(key) or cls(key)
            database._holders += 1
            cls._open[key] = database
            return database

    def __init__(self, key: Path | str | ClientAPI) -> None:
        self._key, self._holders = key, 0
        self._locks = [threading.RLock() for _ in range(_USER_LOCKS)]
        self._caches: dict[str, LedgerCache] = {}
        self._collections: dict[str, Any] = {}
        self.name = "the given Chroma client" if isinstance(key, ClientAPI) else str(key)
        with self.reporting("open"):
            self.folder = Folder(key) if isinstance(key, Path) else None
            try:
                self._client = self._connect()
            except BaseException:
                if self.folder:
                    self.folder.release()
                raise

    def release(self) -> None:
        with self._registry_lock:
            self._holders -= 1
            if not self._holders:
                del self._open[self._key]
                # A client that we were given is not ours to close.
                if self._client is not self._key:
                    self._client.close()
                if self.folder:
                    self.folder.release()

    def collection(self, name: str, metadata: Any, width: int, refresh: bool) -> Any:
        """The collection, which is given `metadata` if it is new."""
        if refresh or name not in self._collections:
            if self.folder:
                opened = _open_local(self._client, name, metadata, width)
            else:
                opened = self._client.get_or_create_collection(
                    name, metadata=metadata, embedding_function=None
                )
            self._collections[name] = opened
        return self._collections[name]

    def cache(self, collection: str) -> LedgerCache:
        return self._caches.setdefault(collection, LedgerCache(CACHED_ROWS))

    def lock(self, user_id: str) -> threading.RLock:
        return self._locks[hash(user_id) % _USER_LOCKS]

    def purge(self) -> None:
        """Chroma leaves deleted text in its files, so copy the live rows to new ones."""
        if not self.folder:
            raise StoreError(
                "purge works on a folder only. Stop the server and purge its folder instead."
            )
        with self._registry_lock, self._all_users(), self.reporting("purge"):
            if self._holders > 1:
                raise StoreError(f"cannot purge {self.name}: close the other memories on it first")
            try:
                with self.folder.replacement() as draft, closing(_embedded(draft)) as fresh:
                    for old in self._client.list_collections():
                        width = old.get_model().dimension
                        new = _open_local(fresh, old.name, old.metadata, width)
                        for page in pages(old):
                            write(
                                new,
                                [r for r in page if (r.metadata or {}).get("kind") != "forgotten"],
                            )
                    self._client.close()
            finally:
                self._client.close()
                self._collections.clear()
                self._client = self._connect()

    @contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except LemonError:
            raise
        except Exception as error:  # Chroma raises anything from ValueError to plain Exception
            raise StoreError(f"cannot {verb} the memory at {self.name}: {error}") from error

    @contextmanager
    def _all_users(self) -> Iterator[None]:
        with ExitStack() as held:
            for lock in self._locks:
                held.enter_context(lock)
            yield

    def _connect(self) -> Any:
        if self.folder:
            return _embedded(self.folder.live)
        return _remote(self._key) if isinstance(self._key, str) else self._key


def pages(collection: Any, where: dict[str, str] | None = None) -> Iterator[list[Record]]:
    include = ["documents", "metadatas", "embeddings"]
    for offset in count(0, BATCH_ROWS):
        page = collection.get(where=where, limit=BATCH_ROWS, offset=offset, include=include)
        columns = page["ids"], page["documents"], page["metadatas"], page["embeddings"]
        yield [Record(*fields) for fields in zip(*columns, strict=True)]
        if len(page["ids"]) < BATCH_ROWS:
            return


def write(collection: Any, records: Sequence[Record]) -> None:
    if records:
        ids, documents, metadatas, vectors = map(list, zip(*records, strict=True))
        collection.upsert(ids, np.array(vectors), metadatas, documents)


def _open_local(client: Any, name: str, metadata: Any, width: int | None) -> Any:
    """Until its first sync, Chroma lays out the index file from uninitialised memory at every
    open, and that can hold any text this process has seen. So fill it with noise and sync at once.
    """
    eager = {"hnsw": {"sync_threshold": _FIRST_INDEX_SLOTS}}
    collection = client.get_or_create_collection(
        name, configuration=eager, metadata=metadata, embedding_function=None
    )
    if (
        width
        and "lemon_format" in (collection.metadata or {})
        and not collection.get_model().dimension
    ):
        ids = [f"noise-{slot}" for slot in range(_FIRST_INDEX_SLOTS)]
        noise = np.random.default_rng(0).random((len(ids), width))
        collection.upsert(ids, noise, [{"kind": "noise"}] * len(ids))
        collection.delete(ids[1:])  # an index with no live row would be laid out anew
        collection.modify(configuration={"hnsw": {"sync_threshold": 1_000}})
    return collection


def _resolve(location: Location) -> Path | str | ClientAPI:
    if isinstance(location, ClientAPI):
        return location
    if not isinstance(location, str | os.PathLike):
        raise TypeError(f"location must be a folder, a URL or a Chroma client, not {location!r}")
    if not (text := os.fspath(location)).strip():
        raise ValueError("location must not be empty")
    if "://" not in text:
        return Path(text).expanduser().resolve()
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or url.username:
        raise ValueError(
            "a server's URL looks like http://host:8000. For credentials, pass a Chroma client."
        )
    return url.geturl().rstrip("/")


def _embedded(path: Path) -> Any:
    return chromadb.PersistentClient(path, chromadb.Settings(anonymized_telemetry=False))


def _remote(url: str) -> Any:
    # Chroma's client has no time-out, so a server that hangs would hang every reply with it.
    try:
        httpx.get(f"{url}/api/v2/heartbeat", timeout=_SERVER_TIMEOUT.connect).raise_for_status()
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0]
        raise StoreError(f"cannot reach a Chroma server at {url}: {cause}") from error
    client: Any = chromadb.HttpClient(url, settings=chromadb.Settings(anonymized_telemetry=False))
    client._server._session.timeout = _SERVER_TIMEOUT
    return client
