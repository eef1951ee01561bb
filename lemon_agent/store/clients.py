"""From a memory's location to a Chroma client."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import chromadb
import httpx
from chromadb.api import ClientAPI

from lemon_agent.errors import StoreError
from lemon_agent.store import index
from lemon_agent.store.repair import discard_torn_indexes

Location = str | os.PathLike[str] | ClientAPI

logger = logging.getLogger("lemon_agent")

_SERVER_TIMEOUT = httpx.Timeout(60, connect=5)


def resolve(location: Location) -> Path | str | ClientAPI:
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


def embedded(path: Path) -> Any:
    def connect() -> Any:
        return chromadb.PersistentClient(path, chromadb.Settings(anonymized_telemetry=False))

    try:
        return connect()
    except Exception:
        # Chroma keeps its half-started system for the next client, which fails and drops it.
        with suppress(Exception):
            connect().close()
        raise


def mended(path: Path) -> Any:
    emptied = discard_torn_indexes(path)
    client = embedded(path)
    for name in emptied:
        logger.warning("the index in %s was torn; vectors will be made again as users return", path)
        collection = client.get_collection(name, embedding_function=None)
        index.prime(collection, collection.get_model().dimension)
    return client


def remote(url: str) -> Any:
    # Chroma's client has no time-out, so a server that hangs would hang every reply with it.
    try:
        httpx.get(f"{url}/api/v2/heartbeat", timeout=_SERVER_TIMEOUT.connect).raise_for_status()
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0]
        raise StoreError(f"cannot reach a Chroma server at {url}: {cause}") from error
    client: Any = chromadb.HttpClient(url, settings=chromadb.Settings(anonymized_telemetry=False))
    client._server._session.timeout = _SERVER_TIMEOUT
    return client
