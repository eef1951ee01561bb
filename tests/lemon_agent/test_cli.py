import io
import json
import re

import pytest

from lemon_agent.cli.main import main
from tests.helpers import files_holding, lemon
from tests.servers import Handler, free_port, serving


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.json").write_text(json.dumps([{"role": "user", "content": "I keep bees."}]))

    def command(*args, stdin="", status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        assert main(list(args)) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def test_from_a_log_to_an_export_and_back_to_nothing(run, tmp_path):
    assert run("ingest", "log.json", "--user", "ana") == "Read 1 messages: 1 added.\n"
    assert "nothing new" in run("ingest", "log.json", "--user", "ana")
    [fact] = json.loads(run("facts", "--user", "ana", "--json"))
    run("export", "out.jsonl")
    run("forget", fact["id"], "--user", "ana")
    run("purge")
    assert not files_holding(tmp_path / "memory", "keep bees")
    run("import", "out.jsonl")
    assert f"{fact['id']}  {fact['said_at'][:10]}  user  I keep bees." in run(
        "facts", "--user", "ana"
    )
    run("forget", "--all", "--user", "ana")
    assert json.loads(run("facts", "--user", "ana", "--json")) == []


def test_looking_around_and_forgetting_a_message_or_a_conversation(run, tmp_path):
    said = {"m1": "I keep bees.", "m2": "Which tent is best?", "m3": "I live in Leeds."}
    log = [{"role": "user", "content": text, "id": id_} for id_, text in said.items()]
    (tmp_path / "log.json").write_text(json.dumps({"conversation_id": "c1", "messages": log}))
    run("ingest", "log.json", "--user", "me")
    assert (run("users"), json.loads(run("users", "--json"))) == ("me\n", ["me"])
    assert "  I keep bees.\n" in run("profile")
    assert sum(map(len, json.loads(run("profile", "--json")).values())) == 2
    assert re.fullmatch(r"m2  .*  user  Which tent is best\?\n", run("search", "tent", "-k", "1"))
    assert "No passages" in run("search", "tent", "--until", "2020-01-01")

    assert run("forget", "--message", "m2", "--user", "me") == "Forgotten.\n"
    assert {p["message_id"] for p in json.loads(run("search", "tent", "--json"))} == {"m1", "m3"}
    run("forget", "--conversation", "c1", "--user", "me")
    assert "No facts" in run("profile") and not files_holding(tmp_path / "memory", "keep bees")


def test_without_a_transcript_there_is_nothing_to_search(run):
    run("ingest", "log.json", "--user", "me", "--no-transcript", "--never-store", "health")
    assert "bees" in run("facts") and "No passages" in run("search", "bees")


def test_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.fullmatch(r"lemon \d+\.\d+\S*\n", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["facts", "--user", ""], "--user must not be empty"),
        (["facts", "--memory", f"http://127.0.0.1:{free_port()}"], "cannot reach a Chroma server"),
        (["facts", "--memory", "log.json"], "cannot open the memory"),
        (["ingest", "absent.json", "--user", "ana"], "absent.json: No such file"),
        (["import", "log.json"], "not a lemon-agent export"),
        (["export", "absent/out.jsonl"], "cannot write absent/out.jsonl"),
        (["forget", "nothing", "--user", "ana"], "no stored fact"),
        (["chat", "--model", "nobody:nothing"], "cannot start nobody:nothing"),
        (["chat", "--url", f"http://127.0.0.1:{free_port()}/v1"], "cannot list the models"),
    ],
)
def test_a_mistake_ends_in_one_line(run, args, cause):
    last = run(*args, status=1).splitlines()[-1]
    assert last.startswith("lemon: ") and cause in last


def test_a_mistyped_folder_does_not_empty_a_backup(run, tmp_path):
    run("ingest", "log.json", "--user", "ana")
    run("export", "backup.jsonl")
    assert "no memory in memroy" in run("export", "backup.jsonl", "--memory", "memroy", status=1)
    assert "keep bees" in (tmp_path / "backup.jsonl").read_text()
    assert not (tmp_path / "memroy").exists()


@pytest.mark.parametrize(
    ("args", "warning"),
    [
        (["facts", "--memory", "memroy"], "no memory in memroy"),
        (["purge", "--memory", "localhost:8000"], "no memory in localhost:8000"),
        (["forget", "--all", "--user", "anna"], "no facts for 'anna'"),
        (["forget", "--all", "--user", "ana"], ""),
    ],
)
def test_a_likely_typo_gets_a_warning(run, capsys, args, warning):
    run("ingest", "log.json", "--user", "ana")
    assert main(args) == 0
    printed = capsys.readouterr().err
    assert warning in printed and bool(printed) == bool(warning)


def test_purging_a_servers_own_path_is_refused(run, tmp_path):
    run("ingest", "log.json", "--user", "ana")
    run("forget", "--all", "--user", "ana")
    assert "the folder that holds it" in run("purge", "--memory", "memory/chroma", status=1)
    run("purge")
    assert not files_holding(tmp_path / "memory", "keep bees")


@pytest.mark.parametrize("command", [["ingest", "log.json"], ["chat"]])
def test_a_backbone_that_cannot_be_downloaded(run, tmp_path, command):
    result = lemon(*command, "--user", "ana", HF_HOME=str(tmp_path / "hub"), HF_HUB_OFFLINE="1")
    assert result.returncode == 1
    assert "cannot download" in result.stderr and "Traceback" not in result.stderr
    assert "1 added" in run("ingest", "log.json", "--user", "ana")


def test_a_generator_that_cannot_be_downloaded(run):
    run("ingest", "log.json", "--user", "ana")
    result = lemon("chat", "--model", "nobody/nothing", HF_HUB_OFFLINE="1")
    assert result.returncode == 1
    assert "cannot download or load the model nobody/nothing" in result.stderr
    assert "Traceback" not in result.stderr


class OpenAIStandIn(Handler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": "only"}]})

    def do_POST(self):
        request = json.loads(self.received())
        if "fail" in request["messages"][-1]["content"]:
            return self.answer(400, {"error": {"message": "refused"}})
        deltas = [
            {"role": "assistant", "content": word}
            for word in ("From ", request["model"], "\x1b[2J")
        ]
        events = [json.dumps({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas]
        stream = "".join(f"data: {e}\n\n" for e in [*events, "[DONE]"])
        return self.send(200, "text/event-stream", stream.encode())


def test_chat_on_a_url_shows_what_the_memory_did(run):
    with serving(OpenAIStandIn) as url:
        said = "I live in Leeds.\nI moved to Porto.\n/new\nWhere do I live?\n/quit\n"
        shown = run("chat", "--url", f"{url}/v1", stdin=said)
    assert "bot> From only" in shown and "\x1b" not in shown
    assert "stored (user): I live in Leeds." in shown
    assert "replaced (user): I live in Leeds. → I moved to Porto." in shown
    assert "recalled (user" in shown


def test_chat_outlives_a_failing_model_and_an_over_long_message(run):
    with serving(OpenAIStandIn) as url:
        said = f"I keep bees. Please fail.\n{'x' * 100_001}\nI'm a vet.\n"
        errors = run("chat", "--url", f"{url}/v1", stdin=said, status=1)
    assert "refused" in errors and "limit is 100,000" in errors
    assert [f["text"] for f in json.loads(run("facts", "--json"))] == ["I keep bees.", "I'm a vet."]


def test_the_default_model_answers_from_memory_after_a_restart(run):
    run("chat", stdin="I live in Leeds and I have a dog called Ziggy.\n")

    def replies(user):
        shown = run("chat", "--user", user, stdin="Where do I live?\nWhat is my dog called?\n")
        return [line for line in shown.splitlines() if line.startswith("bot> ")]

    home, dog = replies("me")
    assert "Leeds" in home and "Ziggy" in dog
    assert not any(word in reply for reply in replies("other") for word in ("Leeds", "Ziggy"))
