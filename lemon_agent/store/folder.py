"""A memory folder: a lock, and Chroma's files in a subfolder that can be swapped whole."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lemon_agent.errors import StoreError

_LOCK, _LIVE = "lemon.lock", "chroma"


def holds_memory(path: Path) -> bool:
    """Whether a memory was ever opened in this folder, or served from it."""
    return (path / _LOCK).exists() or (path / _LIVE).exists()


class Folder:
    """Holds the lock from construction to `release`, since two processes would corrupt Chroma."""

    def __init__(self, path: Path) -> None:
        self.live = path / _LIVE
        self._draft, self._old = path / "chroma.purge-new", path / "chroma.purge-old"
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(path / _LOCK, mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise StoreError(
                f"another process has the memory folder {path} open. To share a memory, use server "
                f"mode: start `chroma run --path {self.live}` and give every process its URL."
            ) from None
        self._settle()
        self.live.mkdir(mode=0o700, exist_ok=True)

    def release(self) -> None:
        self._lock.release()

    def check_not_a_servers_path(self) -> None:
        """There, purging would erase the empty memory that opening has made, and no more."""
        path = self.live.parent
        if (served := path / "chroma.sqlite3").exists():
            with closing(sqlite3.connect(served)) as database:
                memories = "SELECT 1 FROM collection_metadata WHERE key = 'lemon_format'"
                if database.execute(memories).fetchone():
                    raise StoreError(
                        f"cannot purge {path}: it is a Chroma server's --path. Name it `chroma`, "
                        "and purge the folder that holds it."
                    )

    @contextmanager
    def replacement(self) -> Iterator[Path]:
        """An empty folder that takes the place of the live one if the block succeeds."""
        try:
            self._draft.mkdir(mode=0o700)
            yield self._draft
            self.live.rename(self._old)
        finally:
            self._settle()

    def _settle(self) -> None:
        """Finish or undo a swap. The live folder moves aside only once the draft is whole."""
        if self._draft.exists() and not self.live.exists():
            self._draft.rename(self.live)
        for leftover in (self._draft, self._old):
            if leftover.exists():
                shutil.rmtree(leftover)
