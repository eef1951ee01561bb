import multiprocessing
import threading
from functools import partial

import pytest

from lemon_agent.models.parallel import HELPERS, offered, side_by_side


def meet():
    """Returns only if two calls are under way at once."""
    barrier = threading.Barrier(2, timeout=30)
    assert sorted(side_by_side([barrier.wait, barrier.wait])) == [0, 1]


def test_calls_nest_deeper_than_there_are_threads_and_keep_their_order():
    def tree(path):
        if len(path) == 5:
            return path
        return " ".join(side_by_side([partial(tree, path + turn) for turn in "01"]))

    assert tree("").split() == [f"{number:05b}" for number in range(32)]


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_either_thread_reaches_the_caller(failing):
    barrier = threading.Barrier(2, timeout=30)

    def call(place):
        barrier.wait()
        return 1 / (place - failing)

    with pytest.raises(ZeroDivisionError):
        side_by_side([partial(call, 0), partial(call, 1)])


def test_a_forked_process_gets_helpers_of_its_own():
    meet()
    child = multiprocessing.get_context("fork").Process(target=meet)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_what_is_offered_begins_unasked_and_what_nobody_began_is_dropped():
    begun, done = threading.Barrier(HELPERS + 1, timeout=30), threading.Event()
    dropped = []

    def hold():
        begun.wait()
        return done.wait(30)

    with offered([hold] * HELPERS) as results:
        begun.wait()
        with offered([partial(dropped.append, "ran")]):
            pass
        done.set()
        assert all(results())
    meet()
    assert not dropped
