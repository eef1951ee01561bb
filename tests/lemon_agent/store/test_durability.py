"""Crashes and full disks. LEMON_KILLS sets how often a writer is killed."""

import os
import random
import time
from contextlib import contextmanager, suppress

import pytest

from lemon_agent import LemonError, PersonaMemory
from tests.helpers import texts
from tests.servers import ChromaServer
from tests.writers import processes, write_until_stopped

IMPORTED = 20


@pytest.fixture
def archive(memory, tmp_path):
    for number in range(IMPORTED):
        memory.remember(f"I own hat {number}", user_id="imported", pinned=True)
    memory.export(tmp_path / "hats.jsonl")
    return tmp_path / "hats.jsonl"


@contextmanager
def writer(location, archive, label, sent, **options):
    """A writer that is under way. What it sends is added to `sent` by the time it has ended."""
    ours, theirs = processes.Pipe(duplex=False)
    process = processes.Process(
        target=write_until_stopped, args=(location, archive, label, theirs), kwargs=options
    )
    process.start()
    theirs.close()
    try:
        sent.append(ours.recv())
        yield process
        with suppress(EOFError):
            while True:
                sent.append(ours.recv())
    finally:
        process.kill()
        process.join()


def assert_whole(location, returned):
    with PersonaMemory(location) as memory:
        homes = memory.facts(user_id="mover")
        assert len(homes) <= 1  # more would be half a replacement
        homes += [old for home in homes for old in memory.history(home.id, user_id="mover")]
        stored = {(f.user_id, f.text) for f in [*homes, *memory.facts(user_id="collector")]}
        assert set(returned) <= stored
        assert len(texts(memory, "imported")) in (0, IMPORTED)


def test_kill_9_loses_no_returned_write(archive, tmp_path):
    rng, returned = random.Random(0), []
    for label in range(int(os.environ.get("LEMON_KILLS", 10))):
        with writer(tmp_path / "store", archive, label, returned) as process:
            time.sleep(rng.uniform(0, 0.8))
            process.kill()
        assert_whole(tmp_path / "store", returned)


def test_a_full_disk_gives_an_error_and_loses_nothing(archive, tmp_path):
    PersonaMemory(tmp_path / "store").close()
    room = max(path.stat().st_size for path in (tmp_path / "store").rglob("*")) + 100_000
    with writer(tmp_path / "store", archive, 0, sent := [], max_file_bytes=room):
        pass
    *returned, error = sent
    assert returned and isinstance(error, LemonError)
    assert_whole(tmp_path / "store", returned)


def test_a_server_killed_under_load_loses_no_returned_write(archive, tmp_path):
    rng, server, returned = random.Random(0), ChromaServer(tmp_path / "served"), []
    for label in range(max(2, int(os.environ.get("LEMON_KILLS", 0)) // 10)):
        with server, writer(server.url, archive, label, returned):
            time.sleep(rng.uniform(0, 0.8))
            server.stop()
        assert isinstance(returned.pop(), LemonError)
    with server:
        assert_whole(server.url, returned)


@pytest.mark.parametrize(
    ("torn", "purge_first"),
    [("*.pickle", False), ("header.bin", True), ("data*.bin", False), ("link*.bin", True)],
)
def test_a_crash_while_chroma_syncs_its_index_loses_nothing(torn, purge_first, memory, tmp_path):
    def scores(opened):
        found = opened.recall("Where is my dog?", user_id="ana", min_score=0).user
        return [(fact.text, fact.score) for fact in found]

    memory.observe("I live in Leeds.", user_id="ana", message_id="1")
    memory.observe("Ziggy.", user_id="ana", in_reply_to="What is your dog called?")
    memory.observe("We finally moved to Porto!", user_id="ana")
    for number in range(60):  # enough for a sync, which drops those rows from Chroma's log
        memory.remember(f"I own hat {number}", user_id="bo", pinned=True)
    memory.export(tmp_path / "before.jsonl")
    before = scores(memory)
    memory.close()
    [file] = tmp_path.rglob(torn)
    os.truncate(file, file.stat().st_size // 5)

    for _ in range(2):
        with PersonaMemory(tmp_path / "memory") as reopened:
            if purge_first:
                reopened.purge()
            assert before and scores(reopened) == before
            reopened.export(tmp_path / "after.jsonl")
        assert (tmp_path / "after.jsonl").read_bytes() == (tmp_path / "before.jsonl").read_bytes()
