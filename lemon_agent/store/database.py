"""A Chroma database, opened once in a process however many memories use it."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

import chromadb
import httpx
from chromadb.api import ClientAPI

from lemon_agent.errors import LemonError, StoreError
from lemon_agent.settings import CACHED_ROWS
from lemon_agent.store import index
from lemon_agent.store.batches import Embed, pages, write
from lemon_agent.store.cache import LedgerCache
from lemon_agent.store.folder import Folder
from lemon_agent.store.repair import discard_torn_indexes

Location = str | os.PathLike[str] | ClientAPI

logger = logging.getLogger("lemon_agent")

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

    def collection(self, name: str, metadata: Any, *, refresh: bool = False) -> Any:
        """The collection, which is given `metadata` if it is new."""
        if refresh or name not in self._collections:
            configuration = index.configuration(in_folder=bool(self.folder))
            self._collections[name] = self._client.get_or_create_collection(
                name, configuration=configuration, metadata=metadata, embedding_function=None
            )
        return self._collections[name]

    def prepare_index(self, collection: Any, width: int) -> None:
        index.pace(collection, in_folder=bool(self.folder))
        if self.folder and not collection.get_model().dimension:
            index.prime(collection, width)

    def cache(self, collection: str) -> LedgerCache:
        return self._caches.setdefault(collection, LedgerCache(CACHED_ROWS))

    def lock(self, user_id: str) -> threading.RLock:
        return self._locks[hash(user_id) % _USER_LOCKS]

    def purge(self, metadata: Any, embed: Embed) -> None:
        """Chroma leaves deleted text in its files, so copy the live rows to new ones.

        `embed` fits the collections that have `metadata`.
        """
        if not self.folder:
            raise StoreError(
                "purge works on a folder only. Stop the server and purge its folder instead."
            )
        with self._registry_lock:
            if self._holders > 1:
                raise StoreError(f"cannot purge {self.name}: close the other memories on it first")
            with ExitStack() as afterwards:
                for lock in self._locks:
                    afterwards.enter_context(lock)
                with self.folder.replacement() as draft, closing(_embedded(draft)) as fresh:
                    for old in self._client.list_collections():
                        _copy(old, fresh, embed if old.metadata == metadata else None)
                    self._client.close()  # no sooner: on a full disk it would not open again
                    afterwards.callback(self._reconnect)

    @contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except LemonError:
            raise
        except Exception as error:  # Chroma raises anything from ValueError to plain Exception
            raise StoreError(f"cannot {verb} the memory at {self.name}: {error}") from error

    def _reconnect(self) -> None:
        self._collections.clear()
        self._client = self._connect()

    def _connect(self) -> Any:
        if self.folder:
            return _mended(self.folder.live)
        return _remote(self._key) if isinstance(self._key, str) else self._key


def _copy(old: Any, client: Any, embed: Embed | None) -> None:
    is_ours = "lemon_format" in (old.metadata or {})
    configuration = {"hnsw": old.configuration_json["hnsw"]}
    if is_ours:
        configuration = index.configuration(in_folder=True)
    new = client.create_collection(
        old.name, configuration=configuration, metadata=old.metadata, embedding_function=None
    )
    if is_ours and (width := old.get_model().dimension):
        index.prime(new, width)
    for page in pages(old, embed):
        write(new, [row for row in page if (row.metadata or {}).get("kind") != "forgotten"])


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
    settings = chromadb.Settings(anonymized_telemetry=False)
    try:
        return chromadb.PersistentClient(path, settings)
    except Exception:
        with suppress(Exception):  # Chroma keeps the half-started system until it has failed a user
            chromadb.PersistentClient(path, settings).close()
        raise


def _mended(path: Path) -> Any:
    emptied = discard_torn_indexes(path)
    client = _embedded(path)
    for name in emptied:
        logger.warning("the index in %s was torn; vectors will be made again as users return", path)
        collection = client.get_collection(name, embedding_function=None)
        index.prime(collection, collection.get_model().dimension)
    return client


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
