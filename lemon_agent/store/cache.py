"""Hands out users' ledgers, up to date and to one thread at a time, and commits their edits."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import get_args

from lemon_agent.core.ledger import Ledger
from lemon_agent.core.rows import Kind
from lemon_agent.settings import CACHED_ROWS, CACHED_TRANSCRIPT_ROWS, CACHED_USERS
from lemon_agent.store.base import Commit, Head, Store

_USER_LOCKS = 256
_FLOOR_STEPS = 15  # the floor rises in steps, so that the index is written in batches


class Ledgers:
    """Keeps those of recent users, up to a limit. `migrate` runs before the first write."""

    def __init__(self, store: Store, migrate: Callable[[], Store] | None = None) -> None:
        self.store, self._migrate = store, migrate
        self._user_locks = [threading.RLock() for _ in range(_USER_LOCKS)]
        self._cached: OrderedDict[str, tuple[Ledger, Head, int]] = OrderedDict()
        self._rows, self._lock = 0, threading.Lock()

    @contextmanager
    def reading(self, user_id: str, *, again: bool = False) -> Iterator[Ledger]:
        """A call that reads `again` need not ask the store what is new a second time."""
        with self._user_lock(user_id):
            ledger, head = self._take(user_id)
            if head is None or not again:
                ledger, head = self._caught_up(user_id, ledger, head)
            try:
                yield ledger
            finally:
                self._give_back(ledger, head)

    @contextmanager
    def writing(self, user_id: str) -> Iterator[Ledger]:
        """The edits are committed at the end, or not at all."""
        self.prepare_to_write()
        with self._user_lock(user_id):
            ledger, head = self._take(user_id)
            if head is None:  # the slow first read, before other processes are kept waiting
                ledger, head = self._caught_up(user_id, ledger, head)
            with self.store.exclusive(user_id):
                ledger, head = self._caught_up(user_id, ledger, head)
                try:
                    yield ledger
                    if ledger.written or ledger.removed or ledger.erases:
                        head = self.store.commit(user_id, head, _edits(ledger))
                        ledger.mark_committed()
                        ledger.raise_floor(_floor(head))
                finally:
                    self._give_back(ledger, head)

    @contextmanager
    def frozen(self, user_id: str) -> Iterator[Ledger]:
        """`reading`, with other processes kept from writing, so that all rows are of one moment."""
        with self._user_lock(user_id), self.store.exclusive(user_id), self.reading(user_id) as held:
            yield held

    def remove_user(self, user_id: str) -> None:
        self.prepare_to_write()
        with self._user_lock(user_id), self.store.exclusive(user_id):
            self._take(user_id)
            self.store.remove_user(user_id)

    def prepare_to_write(self) -> None:
        if self._migrate:
            with self.paused():
                if self._migrate is not None:  # another thread may have been first
                    self.store, self._migrate = self._migrate(), None
                    self._cached, self._rows = OrderedDict(), 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No ledger is in use meanwhile."""
        with ExitStack() as held:
            for lock in self._user_locks:
                held.enter_context(lock)
            yield

    def _user_lock(self, user_id: str) -> threading.RLock:
        return self._user_locks[hash(user_id) % _USER_LOCKS]

    def _caught_up(self, user_id: str, ledger: Ledger, known: Head | None) -> tuple[Ledger, Head]:
        if (head := self.store.head(user_id)) == known:
            return ledger, head
        if not known or known.epoch != head.epoch or known.revision > head.revision:
            ledger, known = Ledger(user_id, self.store), Head()
        ledger.count = head.count
        ledger.raise_floor(_floor(head))
        if head.epoch is not None:
            ledger.hold(
                chain.from_iterable(
                    self.store.rows(
                        user_id,
                        kind,
                        floor=0 if kind == "fact" else ledger.floor,
                        after=known.revision,
                    )
                    for kind in get_args(Kind)
                )
            )
        return ledger, head

    def _take(self, user_id: str) -> tuple[Ledger, Head | None]:
        with self._lock:
            if user_id not in self._cached:
                return Ledger(user_id, self.store), None
            ledger, head, rows = self._cached.pop(user_id)
            self._rows -= rows
        return ledger, head

    def _give_back(self, ledger: Ledger, head: Head) -> None:
        if ledger.written or ledger.removed:  # edits that failed must not be seen
            return
        rows = max(len(ledger) + 1, CACHED_ROWS // CACHED_USERS)  # a small one is soon read again
        with self._lock:
            self._cached[ledger.user_id] = (ledger, head, rows)
            self._rows += rows
            while self._rows > CACHED_ROWS and len(self._cached) > 1:
                self._rows -= self._cached.popitem(last=False)[1][2]


def _edits(ledger: Ledger) -> Commit:
    written, removed = list(ledger.written.values()), list(ledger.removed.values())
    return Commit(written, removed, ledger.count, ledger.floor, ledger.erases)


def _floor(head: Head) -> int:
    step = max(1, CACHED_TRANSCRIPT_ROWS // _FLOOR_STEPS)
    return max(0, head.count - CACHED_TRANSCRIPT_ROWS) // step * step
