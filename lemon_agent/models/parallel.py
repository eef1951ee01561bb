"""Runs graphs side by side. onnxruntime lets go of the interpreter's lock while it works."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")

THREADS = min(4, os.cpu_count() or 1)


def side_by_side(calls: Sequence[Callable[[], T]]) -> list[T]:
    """Each call's result. The first runs in this thread."""
    with ThreadPoolExecutor(THREADS) as pool:  # cheap next to a graph; a kept one dies in a fork
        results = [*calls[:1], *(begin(pool, call) for call in calls[1:])]
        return [result() for result in results]


def begin(pool: ThreadPoolExecutor, call: Callable[[], T]) -> Callable[[], T]:
    """A function that waits for the result."""
    try:
        return pool.submit(call).result
    except RuntimeError:  # pools take no work once the main thread has ended
        return cache(call)
