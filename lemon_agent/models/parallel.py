"""Runs graphs side by side. onnxruntime lets go of the interpreter's lock while it works."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

THREADS = min(4, os.cpu_count() or 1)


def side_by_side(calls: Sequence[Callable[[], T]]) -> list[T]:
    """Each call's result. Threads are cheap next to a graph, and a kept pool dies in a fork."""
    if len(calls) < 2:
        return [call() for call in calls]
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda call: call(), calls))
