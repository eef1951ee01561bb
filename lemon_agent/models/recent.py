"""A cache that is bounded by the size of what it holds."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the results of `make` that were last asked for, up to a total `size` of `limit`.

    Threads that ask for the same one at once all get the first that was made.
    """

    def __init__(self, make: Callable[..., T], size: Callable[[T], int], limit: int) -> None:
        self._make, self._size, self._limit = make, size, limit
        self._kept: OrderedDict[Hashable, T] = OrderedDict()
        self._total, self._lock = 0, threading.Lock()

    def __call__(self, *key: Hashable) -> T:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        made = self._make(*key)
        with self._lock:
            if (kept := self._kept.setdefault(key, made)) is made:
                self._total += self._size(made)
            while self._total > self._limit:
                self._total -= self._size(self._kept.popitem(last=False)[1])
            return kept

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._total = 0
