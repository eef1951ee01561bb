"""Processes that write to a memory, forked from one that has the models loaded."""

import multiprocessing
import resource
import signal
from itertools import count

from lemon_agent import LemonError, PersonaMemory, Settings

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["tests.loaded_models"])

# Every fact that is not pinned replaces the one before, whatever the trained reviser would say.
ALWAYS_REPLACE = Settings(revise=False, rerank=False, duplicate_threshold=0)


def write_until_stopped(location, archive, label, pipe, max_file_bytes=None):
    """Sends `(user, text)` for each write that has returned, and last of all the error."""
    if max_file_bytes:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    try:
        with PersonaMemory(location, settings=ALWAYS_REPLACE) as memory:
            for step in count():
                for user in ("collector", "mover"):
                    text = f"I live at number {label}-{step}"
                    memory.remember(text, user_id=user, pinned=user == "collector")
                    pipe.send((user, text))
                if step % 2:
                    memory.forget_user("imported")
                    memory.load(archive)
                if step % 3 == 2 and "://" not in str(location):
                    memory.purge()
    except LemonError as error:
        pipe.send(error)


def write_together(url, collection, number, barrier):
    with PersonaMemory(url, collection=collection) as memory:
        barrier.wait()
        memory.remember("I keep bees.", user_id="shared")
        for step in range(5):
            for user in ("shared", f"own {number}"):
                memory.remember(f"Note {step} of {number} for {user}", user_id=user, pinned=True)
