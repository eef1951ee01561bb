"""What a release wrote must open whole in every later one. Never write these files anew."""

import json
import shutil
from pathlib import Path

import pytest

from lemon_agent import PersonaMemory
from tests.helpers import texts

RELEASED = Path(__file__).parent / "format-1"


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()[1:]]


@pytest.mark.parametrize("source", ["store.zip", "archive.jsonl"])
def test_format_1_opens_whole(tmp_path, source):
    if source == "store.zip":
        shutil.unpack_archive(RELEASED / source, tmp_path / "memory")
    with PersonaMemory(tmp_path / "memory", agent_id="chef") as memory:
        if source == "archive.jsonl":
            memory.load(RELEASED / source)
        memory.export(tmp_path / "now.jsonl")
        now = {row["id"]: row for row in rows(tmp_path / "now.jsonl")}
        then = rows(RELEASED / "archive.jsonl")
        assert len(now) == len(then)
        assert all(row.items() <= now[row["id"]].items() for row in then)  # rows may gain fields

        home = memory.recall("Where do I live?", user_id="ana").user[0]
        assert home.text == "We finally moved to Porto!"
        assert [fact.text for fact in memory.history(home.id, user_id="ana")] == [
            "I live in Leeds."
        ]
        assert texts(memory, speaker="bot") == ["I love olives."]
        assert memory.observe("I keep bees.", user_id="ana", message_id="forgotten") == []
