"""A Chroma database, opened once in a process however many memories use it."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, ClassVar

from chromadb.api import ClientAPI

from lemon_agent.errors import LemonError, StoreError
from lemon_agent.settings import CACHED_ROWS
from lemon_agent.store import clients, index
from lemon_agent.store.batches import Embed, pages, write
from lemon_agent.store.cache import LedgerCache
from lemon_agent.store.clients import Location
from lemon_agent.store.folder import Folder
from lemon_agent.store.recovery import Recovery

_USER_LOCKS = 64


class Database:
    _open: ClassVar[dict[object, "Database"]] = {}
    _registry_lock = threading.RLock()  # a finalizer may release while an acquire is under way

    @classmethod
    def acquire(cls, location: Location) -> "Database":
        key = clients.resolve(location)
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
        self._recovery = Recovery(key, self._reconnect) if isinstance(key, Path) else None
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

    @property
    def has_failed(self) -> bool:
        """If so, a write that raised may yet appear when the client is opened again."""
        return bool(self._recovery and self._recovery.is_due)

    def turn(self, *, writes: bool) -> AbstractContextManager[None]:
        """Hold this while using the client, and take a user's lock only before it."""
        return self._recovery.turn(writes=writes) if self._recovery else nullcontext()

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
                "purge works on a folder only. Stop the server and purge the folder above its "
                "--path: ./memory for ./memory/chroma."
            )
        self.folder.check_not_a_servers_path()
        with self._registry_lock:
            if self._holders > 1:
                raise StoreError(f"cannot purge {self.name}: close the other memories on it first")
            with ExitStack() as afterwards:
                for lock in self._locks:
                    afterwards.enter_context(lock)
                afterwards.enter_context(self.turn(writes=True))
                with self.folder.replacement() as draft, closing(clients.embedded(draft)) as fresh:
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
        self._client.close()
        self._collections.clear()
        self._client = self._connect()

    def _connect(self) -> Any:
        if self.folder:
            return clients.mended(self.folder.live)
        return clients.remote(self._key) if isinstance(self._key, str) else self._key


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
