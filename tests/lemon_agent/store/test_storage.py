import json
import stat
import subprocess
import sys
from contextlib import closing

import chromadb
import pytest

from lemon_agent import LemonError, PersonaMemory, Settings
from lemon_agent.models.weights import SHIPPED
from tests.helpers import files_holding, lemon, texts
from tests.servers import ChromaServer, free_port


def raw_client(place):
    quiet = chromadb.Settings(anonymized_telemetry=False)
    if isinstance(place["location"], str):
        return closing(chromadb.HttpClient(place["location"], settings=quiet))
    return closing(chromadb.PersistentClient(place["location"] / "chroma", quiet))


def test_user_ids_that_look_alike_stay_apart(anywhere):
    users = ["mo_li", "mo-li", "Mo_Li", "%", "a/b", "李"]
    for number, user in enumerate(users):
        anywhere.remember(f"I have {number} cats.", user_id=user)
    assert [texts(anywhere, user) for user in users] == [[f"I have {n} cats."] for n in range(6)]
    anywhere.forget_user("%")
    assert [len(texts(anywhere, user)) for user in users] == [1, 1, 1, 0, 1, 1]


@pytest.mark.parametrize("user_id", ["", None])
def test_forgetting_nobody_is_an_error(anywhere, user_id):
    anywhere.remember("I keep bees.", user_id="ana")
    with pytest.raises((ValueError, TypeError)):
        anywhere.forget_user(user_id)
    assert texts(anywhere) == ["I keep bees."]


@pytest.mark.parametrize("method", ["forget", "update", "history", "restore"])
def test_another_users_fact_is_out_of_reach(anywhere, method):
    [change] = anywhere.remember("I keep bees.", user_id="ana")
    with pytest.raises(ValueError, match="no stored fact"):
        getattr(anywhere, method)(change.fact.id, user_id="bo")
    assert anywhere.facts(user_id="ana") == [change.fact]


def fill(memory, tmp_path, count):
    memory.remember("I collect quokkaphones.", user_id="ana")
    memory.export(path := tmp_path / "many.jsonl", user_id="ana")
    header, fact = path.read_text().splitlines()
    copies = (json.dumps({**json.loads(fact), "id": f"{n:024x}"}) for n in range(count - 1))
    path.write_text("\n".join([header, *copies]))
    memory.load(path)
    path.unlink()
    assert len(texts(memory)) == count


def test_forget_user_on_six_thousand_facts(memory, tmp_path):
    memory.remember("I keep bees.", user_id="bo")
    fill(memory, tmp_path, 6_000)
    memory.forget_user("ana")
    assert texts(memory) == [] and not files_holding(tmp_path, "quokkaphones")
    size = (tmp_path / "memory/words.sqlite3").stat().st_size
    memory.purge()
    assert (tmp_path / "memory/words.sqlite3").stat().st_size < size / 100
    assert texts(memory, "bo") == ["I keep bees."]


def test_collections_in_one_folder_stay_apart(memory, tmp_path):
    with PersonaMemory(tmp_path / "memory", collection="other") as other:
        other.observe("I keep bees.", user_id="ana", message_id="m1")
        assert memory.users() == []
        memory.observe("I play the oboe.", user_id="ana", message_id="m1")
        memory.forget_user("ana")
        memory.purge()
        assert texts(other) == ["I keep bees."]


def test_chromas_variables_do_not_redirect_a_memory(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHROMA_API_IMPL", "chromadb.api.fastapi.FastAPI")
    elsewhere = f"CHROMA_SERVER_HOST=127.0.0.1\nCHROMA_SERVER_HTTP_PORT={free_port()}\n"
    (tmp_path / ".env").write_text(elsewhere)
    with PersonaMemory(**place) as memory:
        memory.remember("I keep bees.", user_id="ana")
        assert texts(memory) == ["I keep bees."]


def test_two_memories_in_one_process_see_each_other(anywhere, place):
    with PersonaMemory(**place) as second:
        assert texts(second) == []
        anywhere.remember("I keep bees.", user_id="ana")
        second.remember("I play the oboe.", user_id="ana")
        assert texts(second) == ["I keep bees.", "I play the oboe."]
    assert texts(anywhere) == ["I keep bees.", "I play the oboe."]


def test_a_second_process_is_pointed_to_lemon_serve(memory, tmp_path):
    refused = lemon("facts", "--memory", tmp_path / "memory")
    assert refused.returncode == 1
    assert "lemon serve" in refused.stderr and refused.stderr.count("\n") == 1
    memory.close()
    assert lemon("facts", "--memory", tmp_path / "memory").returncode == 0


def test_on_a_server_the_cache_is_never_stale(chroma_server):
    place = {"location": chroma_server.url, "collection": "stale"}
    with PersonaMemory(**place) as ours, raw_client(place) as client:
        theirs = PersonaMemory(client, collection="stale")  # a given client has a cache of its own
        assert texts(ours) == []
        [change] = theirs.remember("I keep bees.", user_id="ana")
        assert texts(ours) == ["I keep bees."]
        theirs.forget(change.fact.id, user_id="ana")
        assert texts(ours) == []
        write = "import sys, lemon_agent as l; l.PersonaMemory(sys.argv[1], collection='stale')"
        write += ".remember('I sing.', user_id='ana')"
        subprocess.run([sys.executable, "-c", write, chroma_server.url], check=True)
        assert texts(ours) == ["I sing."]
        theirs.forget_user("ana")
        assert texts(ours) == []


def test_a_write_that_fails_leaves_no_trace_in_the_cache(memory, monkeypatch):
    memory.remember("I live in Leeds.", user_id="ana")
    with monkeypatch.context() as patch:
        patch.setattr("lemon_agent.store.words._columns", lambda *_: 1 / 0)
        with pytest.raises(LemonError, match="cannot write"):
            memory.remember("I live in Porto.", user_id="ana")
    assert texts(memory) == ["I live in Leeds."]


def test_a_server_that_is_down_gives_a_clear_error(tmp_path):
    with pytest.raises(LemonError, match="cannot reach a Chroma server"):
        PersonaMemory(f"http://127.0.0.1:{free_port()}")
    server = ChromaServer(tmp_path)
    with server:
        memory = PersonaMemory(server.url)
        memory.remember("I keep bees.", user_id="ana")
    with pytest.raises(LemonError, match=server.url):
        memory.remember("I play the oboe.", user_id="ana")
    with server, memory:
        assert texts(memory) == ["I keep bees."]


def test_another_encoder_is_refused(anywhere, place, tmp_path):
    anywhere.remember("I keep bees.", user_id="ana")
    spec = json.loads((SHIPPED / "matcher.json").read_text(encoding="utf-8"))
    (tmp_path / "matcher.json").write_text(json.dumps({**spec, "backbone": "other/encoder"}))
    with pytest.raises(LemonError, match=r"Export .* import"):
        PersonaMemory(**place, settings=Settings(weights=tmp_path, revise=False))


def test_a_newer_format_is_refused_and_left_alone(anywhere, place):
    anywhere.remember("I keep bees.", user_id="ana")
    anywhere.close()
    with raw_client(place) as client:
        collection = client.get_collection(place["collection"])
        collection.modify(metadata={**collection.metadata, "lemon_format": 3})
        before = collection.metadata, collection.get()
    with pytest.raises(LemonError, match="format version 3"):
        PersonaMemory(**place)
    with raw_client(place) as client:
        collection = client.get_collection(place["collection"])
        assert (collection.metadata, collection.get()) == before


def test_someone_elses_collection_is_refused(place):
    with raw_client(place) as client:
        client.create_collection(place["collection"])
    with pytest.raises(LemonError, match="not a lemon-agent memory"):
        PersonaMemory(**place)


def test_a_lone_surrogate_or_nul_does_no_harm(anywhere):
    anywhere.observe("I keep bees \ud83d\x00.", user_id="ana", in_reply_to="Hobbies\ud800?")
    anywhere.remember("I play the \x00oboe\udfff", user_id="ana")
    assert len(anywhere.recall("bees \ud800\x00", user_id="ana", min_score=0).user) == 2


def test_the_folder_is_private(memory, tmp_path):
    assert stat.S_IMODE((tmp_path / "memory").stat().st_mode) == 0o700


@pytest.mark.parametrize(("limit", "size"), [("CACHED_ROWS", 5), ("CACHED_USERS", 2)])
def test_the_cache_evicts_the_least_recent_user(memory, monkeypatch, limit, size):
    monkeypatch.setattr(f"lemon_agent.store.cache.{limit}", size)
    for user in "abc":
        memory.remember("I keep bees.", user_id=user)
    assert list(memory._ledgers._cached) == ["b", "c"]
    assert texts(memory, "a") == ["I keep bees."]
