"""Chroma Cloud's limits, as its documentation gives them, enforced before a real server."""

import json
from contextlib import closing

import chromadb
import httpx
import pytest

from lemon_agent import PersonaMemory
from tests.helpers import texts
from tests.servers import Handler, serving

MAX_ROWS = 300


def is_within_limits(body):
    rows = max(len(body.get("ids") or []), body.get("limit") or 0, body.get("n_results") or 0)
    metadatas = [metadata or {} for metadata in body.get("metadatas") or []]
    return (
        rows <= MAX_ROWS
        and all(len((text or "").encode()) <= 16_384 for text in body.get("documents") or [])
        and all(len(metadata) <= 32 for metadata in metadatas)
        and all(
            len(key) <= 36 and len(str(value).encode()) <= 4_096
            for metadata in metadatas
            for key, value in metadata.items()
        )
    )


@pytest.fixture
def cloud(chroma_server):
    class Quota(Handler):
        def forward(self):
            body = self.received()
            answer = httpx.Response(422, json={"error": "ChromaError", "message": "Quota exceeded"})
            if is_within_limits(json.loads(body or "{}") or {}):
                answer = upstream.request(self.command, self.path, content=body)
            self.send(answer.status_code, "application/json", answer.content)

        do_GET = do_POST = do_PUT = forward

    quiet, headers = (
        chromadb.Settings(anonymized_telemetry=False),
        {"content-type": "application/json"},
    )
    with (
        httpx.Client(base_url=chroma_server.url, headers=headers) as upstream,
        serving(Quota) as url,
        closing(chromadb.HttpClient(url, settings=quiet)) as client,
    ):
        yield client


def test_the_stand_in_refuses_a_large_read(cloud):
    with pytest.raises(Exception, match="Quota"):
        cloud.create_collection("quota", embedding_function=None).get(limit=MAX_ROWS + 1)


def test_a_user_of_many_rows_is_written_read_and_forgotten(cloud, tmp_path):
    long = "What is the time now?\n" * (MAX_ROWS + 50)
    with PersonaMemory(cloud, collection="cloud") as memory:
        memory.observe(long, user_id="李" * 512, message_id="m", metadata={"note": "x" * 4_000})
        memory.observe("I keep bees.", user_id="ana")
        memory.export(tmp_path / "all.jsonl")
    assert (tmp_path / "all.jsonl").read_text().count("the time now") == MAX_ROWS + 50
    with PersonaMemory(cloud, collection="cloud") as memory:
        memory.load(tmp_path / "all.jsonl")
        memory.forget_message("m", user_id="李" * 512)
        assert memory.search("time", user_id="李" * 512) == []
        assert texts(memory) == ["I keep bees."]
