"""Crashes and full disks. LEMON_KILLS sets how often each happens."""

import os
import random
import subprocess
import sys
import time

import pytest

from lemon_agent import LemonError, PersonaMemory
from tests.full_disk import DISK_BYTES
from tests.servers import ChromaServer
from tests.writers import IMPORTED, assert_whole, writer


def rounds(default):
    return int(os.environ.get("LEMON_KILLS", default))


@pytest.fixture
def archive(memory, tmp_path):
    for number in range(IMPORTED):
        memory.remember(f"I own hat {number}", user_id="imported", pinned=True)
    memory.export(tmp_path / "hats.jsonl")
    return tmp_path / "hats.jsonl"


def test_kill_9_loses_no_returned_write(archive, tmp_path):
    rng, returned = random.Random(0), []
    for label in range(rounds(10)):
        with writer(tmp_path / "store", archive, label, returned) as process:
            time.sleep(rng.uniform(0, 0.8))
            process.kill()
        assert_whole(tmp_path / "store", returned)


def test_a_full_disk_gives_an_error_and_loses_nothing(archive, tmp_path, pytestconfig):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mounted += [f'mount -t tmpfs -o size={DISK_BYTES} tmpfs "$0" && exec "$@"', disk]
    if sys.platform != "linux" or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("a private tmpfs cannot be mounted here")
    trial = [sys.executable, "-m", "tests.full_disk", disk, archive, str(rounds(2))]
    assert subprocess.run([*mounted, *trial], cwd=pytestconfig.rootpath).returncode == 0


def test_a_limit_on_file_size_gives_an_error_and_loses_nothing(archive, tmp_path):
    PersonaMemory(tmp_path / "store").close()
    room = max(path.stat().st_size for path in (tmp_path / "store").rglob("*")) + 100_000
    with writer(tmp_path / "store", archive, 0, sent := [], max_file_bytes=room):
        pass
    *returned, error = sent
    assert returned and isinstance(error, LemonError)
    assert_whole(tmp_path / "store", returned)


def test_a_server_killed_under_load_loses_no_returned_write(archive, tmp_path):
    rng, server, returned = random.Random(0), ChromaServer(tmp_path / "served"), []
    for label in range(rounds(2)):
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
