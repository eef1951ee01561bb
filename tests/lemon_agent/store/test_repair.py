"""A crash while Chroma syncs its index leaves one of the index's files cut short."""

import os

import pytest

from lemon_agent import PersonaMemory
from tests.servers import ChromaServer


def contents(memory, tmp_path):
    """Every row, and scores that show the vectors."""
    found = memory.recall("Where is my dog?", user_id="ana", min_score=0).user
    assert found
    memory.export(tmp_path / "rows.jsonl")
    return (tmp_path / "rows.jsonl").read_bytes(), [(fact.text, fact.score) for fact in found]


def fill(memory):
    memory.observe("I live in Leeds.", user_id="ana", message_id="1")
    memory.observe("Ziggy.", user_id="ana", in_reply_to="What is your dog called?")
    memory.observe("We finally moved to Porto!", user_id="ana")
    for number in range(60):  # enough for a sync, which drops those rows from Chroma's log
        memory.remember(f"I own hat {number}", user_id="bo", pinned=True)


def tear(folder, pattern):
    [file] = folder.rglob(pattern)
    os.truncate(file, file.stat().st_size // 5)


@pytest.mark.parametrize(
    ("torn", "purge_first"),
    [("*.pickle", False), ("header.bin", True), ("data*.bin", False), ("link*.bin", True)],
)
def test_a_folder_with_a_torn_index_opens_whole(torn, purge_first, memory, tmp_path):
    fill(memory)
    before = contents(memory, tmp_path)
    memory.close()
    tear(tmp_path, torn)

    for _ in range(2):
        with PersonaMemory(tmp_path / "memory") as reopened:
            if purge_first:
                reopened.purge()
            assert contents(reopened, tmp_path) == before


@pytest.mark.parametrize("purge", [True, False])
def test_a_torn_folder_can_be_served_again_once_it_was_opened(purge, memory, tmp_path):
    fill(memory)
    memory.close()
    server = ChromaServer(tmp_path / "memory" / "chroma")
    with server, PersonaMemory(server.url) as served:
        before = contents(served, tmp_path)
    tear(tmp_path, "*.pickle")

    with PersonaMemory(tmp_path / "memory") as opened:
        if purge:
            opened.purge()

    with server, PersonaMemory(server.url) as served:
        assert contents(served, tmp_path) == before
