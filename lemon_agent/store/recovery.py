"""Opens a folder's Chroma client again after it has failed.

A write that meets a full disk can leave one of Chroma's SQLite connections inside its transaction.
The next write then waits a quarter of an hour for it, even once there is room.
"""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lemon_agent.errors import LemonError

_BYTES_TO_OPEN = 1 << 20


class Recovery:
    def __init__(self, folder: Path, reopen: Callable[[], None]) -> None:
        self._folder, self._reopen = folder, reopen
        self._lock = threading.Lock()
        self.is_due = False

    @contextmanager
    def turn(self, *, writes: bool) -> Iterator[None]:
        """The client, to this thread alone. Until there is room, the failed one serves reads."""
        with self._lock:
            if self.is_due and shutil.disk_usage(self._folder).free >= _BYTES_TO_OPEN:
                self._reopen()
                self.is_due = False
            if self.is_due and writes:
                raise OSError("the disk is full")
            try:
                yield
            except Exception as error:
                self.is_due |= not isinstance(error, LemonError)
                raise
