"""Runs graphs side by side. onnxruntime lets go of the interpreter's lock while it works."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")

HELPERS = max(1, min(4, os.cpu_count() or 1) - 1)


def side_by_side(calls: Sequence[Callable[[], T]]) -> list[T]:
    """Each call's result."""
    if len(calls) < 2:
        return [call() for call in calls]
    with offered(calls[1:]) as others:
        return [calls[0](), *others()]


@contextmanager
def offered(calls: Sequence[Callable[[], T]]) -> Iterator[Callable[[], list[T]]]:
    """Helpers take up the calls, in order, while the block runs. It ends with those they began.

    Gives a function for the results, which runs what no helper has begun, so that calls can nest.
    """

    def results() -> list[T]:
        own = {
            place: call()
            for place, call in enumerate(calls)
            if place not in offers or offers[place].cancel()
        }
        return [own[p] if p in own else offers[p].result() for p in range(len(calls))]

    offers: dict[int, Future[T]] = {}
    with suppress(RuntimeError):  # pools take no work once the main thread has ended
        for place, call in enumerate(calls):
            offers[place] = _helpers(os.getpid()).submit(call)
    try:
        yield results
    finally:
        wait([offer for offer in offers.values() if not offer.cancel()])


@cache
def _helpers(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, since its threads do not outlive a fork."""
    return ThreadPoolExecutor(HELPERS, "lemon")


def ahead(
    items: Iterable[T], prepare: Callable[[T], object], size: Callable[[T], int], limit: int
) -> Iterator[T]:
    """Each item, while threads prepare the next, up to a total `size`.

    An item does not wait to be prepared, and a failure there will come up again where it counts.
    """
    pool, queued = ThreadPoolExecutor(HELPERS, "lemon-ahead"), 0
    waiting: deque[tuple[T, Future[object] | None]] = deque()

    def next_due() -> T:
        item, work = waiting.popleft()
        if work:
            work.cancel()
        return item

    try:
        for item in items:
            work = None
            with suppress(RuntimeError):  # pools take no work once the main thread has ended
                work = pool.submit(prepare, item)
            waiting.append((item, work))
            queued += size(item)
            while queued > limit:
                queued -= size(due := next_due())
                yield due
        while waiting:
            yield next_due()
    finally:
        pool.shutdown(cancel_futures=True)
