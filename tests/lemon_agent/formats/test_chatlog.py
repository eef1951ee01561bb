import json
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from lemon_agent import LemonError
from lemon_agent.formats.chatlog import ChatLog, conversations
from tests.helpers import texts, year

LOG = [
    {"role": "system", "content": "I live in a data centre."},
    {"role": "user", "content": "I live in Leeds.", "timestamp": "2019-01-01T00:00:00Z"},
    {"role": "assistant", "content": "What do you do for work?"},
    {"role": "user", "content": "A nurse."},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "I live in Oslo"},
]


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def edited(**changes):
    return json.dumps([LOG[0], {**LOG[1], **changes}, *LOG[2:]])


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(LOG, indent=2),
        json.dumps({"title": "x", "messages": LOG}),
        json.dumps([{"messages": LOG}]),
        lines(LOG),
        "\ufeff" + lines(LOG).replace("\n", "\r\n\r\n"),
        json.dumps(LOG).replace('"role"', '"Role"').replace('"content"', '"Content"'),
        edited(role=" Human"),
        edited(content={"content_type": "text", "parts": ["I live in Leeds."]}),
        edited(score=float("nan"), big=10**30),
        *(
            json.dumps(LOG).replace("timestamp", key)
            for key in ("createdAt", "Timestamp", "Created At", "sent-at", "ts")
        ),
        edited(timestamp=None, date="2019-01-01", time="00:00"),
        edited(timestamp=1546300800),
        edited(timestamp="20190101"),
        edited(timestamp="1546300800000"),
        edited(timestamp="2019-01-01 00:00"),
        edited(timestamp="2019-01-01T08:00:00+08:00"),
        edited(content=[{"type": "image_url"}, {"type": "text", "text": "I live in Leeds."}]),
    ],
)
def test_every_way_of_saving_a_log_reads_the_same(tmp_path, content):
    (path := tmp_path / "log.json").write_bytes(content.encode())
    assert conversations(path) == conversations(LOG)


def test_ingest_stores_both_dates_and_questions(memory):
    seen = []
    memory.ingest(LOG, user_id="ana", progress=lambda *counts: seen.append(counts))
    facts = [(f.text, f.said_at, f.in_reply_to) for f in memory.facts(user_id="ana")]
    assert facts == [
        ("I live in Leeds.", year(2019), None),
        ("A nurse.", year(2019), "What do you do for work?"),
    ]
    assert seen == [(1, 3), (2, 3), (3, 3)]


def test_ingest_in_batches_stores_what_observe_would(anywhere, monkeypatch):
    monkeypatch.setattr("lemon_agent.write.pipeline.READ_AHEAD_BYTES", 60)
    said = ["I live in Leeds.", "I live in Porto.", "I keep bees.", "Hi!", "I keep bees."]
    log = [
        {"role": role, "content": text, "timestamp": "2020-01-01"}
        for text in said
        for role in ("user", "bot")
    ]
    singly = [
        change
        for m in conversations(log)[0]
        for change in anywhere.observe(
            m.text, user_id="bo", speaker=m.speaker, at=m.at, in_reply_to=m.in_reply_to
        )
    ]
    batched = anywhere.ingest(log, user_id="ana")
    assert [(c.action, c.fact.text) for c in batched] == [(c.action, c.fact.text) for c in singly]
    assert {change.action for change in batched} == {"added", "replaced", "refreshed"}
    assert texts(anywhere) == texts(anywhere, "bo")


def test_an_interrupted_ingest_keeps_what_it_reported_and_resumes(memory, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("lemon_agent.write.pipeline.READ_AHEAD_BYTES", 1)
    with pytest.raises(KeyboardInterrupt):
        memory.ingest(LOG, user_id="ana", progress=interrupt)
    assert texts(memory) == ["I live in Leeds."]
    assert [change.fact.text for change in memory.ingest(LOG, user_id="ana")] == ["A nurse."]


def test_a_second_ingest_adds_only_what_is_new(memory):
    memory.ingest(LOG, user_id="ana")
    assert memory.ingest(LOG, user_id="ana") == []
    [change] = memory.ingest([*LOG, {"role": "user", "content": "I keep bees."}], user_id="ana")
    assert change.fact.text == "I keep bees."


@pytest.mark.parametrize("reused", [1, "m1"])
def test_a_reused_id_does_not_hide_a_later_conversation(memory, tmp_path, reused):
    chats = [
        {"messages": [{"id": reused, "role": "user", "content": t}]}
        for t in ("I keep bees.", "I'm a vet.")
    ]
    (path := tmp_path / "log.jsonl").write_text(lines(chats))
    memory.ingest(path, user_id="ana")
    assert texts(memory) == ["I keep bees.", "I'm a vet."]


def test_langchain_messages_keep_their_ids(memory):
    log = [SystemMessage("I am old."), HumanMessage("I keep bees.", id="h1"), AIMessage("Lovely!")]
    assert [change.fact.message_id for change in memory.ingest(log, user_id="ana")] == ["h1"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"role": "user", "content": "cut', "not JSON"),
        (b'{"role": "wizard", "content": "x"}', "unknown role 'wizard'"),
        (b'{"content": "x"}', "needs a role"),
        (b'{"role": "user", "text": "x"}', "needs content"),
        (b'{"role": "user", "content": 5}', "content must be text"),
        (b'{"role": "user", "content": "x", "timestamp": "01/02/2024"}', "ambiguous"),
        (b'{"role": "user", "content": "caf\xe9"}', "not UTF-8"),
        (b'{"role": "user", "content": "x", "timestamp": "2999-01-01"}', "in the future"),
        (b'{"type": "lemon-agent archive", "format": 1}', "use import"),
        (b'{"messages": 3}', "must be a list"),
        (b"[" * 51, "nested too deeply; the limit is 50"),
        (b"9" * 5_000, "digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_line_and_changes_nothing(memory, tmp_path, bad, cause):
    (path := tmp_path / "log.jsonl").write_bytes(lines(LOG[:2]).encode() + b"\n" + bad)
    with pytest.raises(LemonError, match=rf"log\.jsonl, line 3: .*{cause}"):
        memory.ingest(path, user_id="ana")
    assert texts(memory) == []


def test_a_bad_message_in_an_indented_file_names_its_own_line(tmp_path):
    (path := tmp_path / "log.json").write_text(json.dumps([LOG[0], {"role": "wizard"}], indent=2))
    with pytest.raises(LemonError, match="line 6: unknown role"):
        conversations(path)


def test_a_bad_message_on_one_long_line_is_counted_out(tmp_path):
    (path := tmp_path / "log.json").write_text(json.dumps([LOG, [*LOG, {"role": "wizard"}]]))
    with pytest.raises(LemonError, match=r"line 1: unknown role.*\(conversation 2, message 7\)"):
        conversations(path)


def test_a_complaint_never_quotes_what_was_said(tmp_path):
    (path := tmp_path / "log.json").write_text('{"role": "user", "content": "I have HIV" oops}')
    with pytest.raises(LemonError, match="not JSON") as raised:
        conversations(path)
    assert "HIV" not in str(raised.value) and not raised.value.__cause__


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
def test_a_file_from_powershell(tmp_path, encoding):
    log = [user("我住在成都。😀")]
    (path := tmp_path / "log.json").write_text(json.dumps(log, ensure_ascii=False), encoding)
    assert conversations(path) == conversations(log)


@pytest.mark.parametrize("content", ["", " \n", "[]", '{"messages": []}', json.dumps(LOG[:1])])
def test_a_file_without_messages_is_an_error(tmp_path, content):
    (path := tmp_path / "log.json").write_text(content)
    with pytest.raises(LemonError, match="holds no messages"):
        conversations(path)


RELEASED = Path(__file__).with_name("ids-0.1.jsonl").read_text().splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, RELEASED)), ids=lambda case: case["case"])
def test_ids_are_those_that_release_0_1_gave(tmp_path, case):
    (path := tmp_path / "log.json").write_text(json.dumps(case["log"]))
    for source in (path, case["log"]):
        assert [message.id for message in ChatLog(source)] == case["ids"]


def test_an_undated_message_takes_the_nearest_date():
    def dates(log):
        return [message.at and message.at.year for message in ChatLog(log)]

    dated = [user("a"), user("b", date="2019-01-01"), user("c"), user("d", date="2021-01-01")]
    assert dates(dated) == [2019, 2019, 2019, 2021]
    assert dates({"createdAt": "2018-01-01", "messages": [user("a"), user("b")]}) == [2018, 2018]
    assert dates([[user("a")], [user("b", date="2019-01-01")], [user("c")]]) == [None, 2019, None]


def test_the_same_words_on_another_day_are_another_message(memory):
    for when, town in [(2019, "Leeds"), (2020, "Porto"), (2021, "Leeds")]:
        log = {"date": f"{when}-01-01", "messages": [user(f"I live in {town}.")]}
        memory.ingest(log, user_id="ana")
    assert texts(memory) == ["I live in Leeds."]


@pytest.mark.parametrize("later", [[], [user("Bye.", createdAt="2019-01-01")]])
def test_an_old_or_undated_log_leaves_todays_home(memory, later):
    memory.observe("I live in Porto.", user_id="ana")
    memory.ingest([user("I live in Leeds."), *later], user_id="ana")
    assert "I live in Porto." in texts(memory)


def test_a_second_log_may_number_its_messages_alike(memory):
    for text in ("I keep bees.", "I'm a vet.", "I keep bees."):
        memory.ingest([user(text, id="m1")], user_id="ana")
    assert sorted(texts(memory)) == ["I keep bees.", "I'm a vet."]


def test_an_over_long_message_is_reported_and_the_rest_is_read(memory, tmp_path, caplog):
    rows = [user("I keep bees."), user("x" * 100_001), user("I'm a vet.")]
    (path := tmp_path / "log.jsonl").write_text(lines(rows))
    memory.ingest(path, user_id="ana")
    assert sorted(texts(memory)) == ["I keep bees.", "I'm a vet."]
    [report] = caplog.messages
    assert "line 2" in report and "100,001 characters" in report and "xxx" not in report


GROUP = [user("I live in Leeds.", name="Ana"), user("I live in Porto.", name="Bo"), user("Hi.")]


@pytest.mark.parametrize(
    ("user_id", "name", "home"),
    [("ana", None, "Leeds"), ("ana", "bo", "Porto"), ("7", "Ana", "Leeds")],
)
def test_in_a_group_only_the_users_words_give_their_facts(memory, user_id, name, home):
    memory.ingest(GROUP, user_id=user_id, name=name)
    assert texts(memory, user_id) == [f"I live in {home}."]
    assert sum(message.bystander for message in ChatLog(GROUP, user_id, name)) == 2


@pytest.mark.parametrize("name", [None, "Cy"])
def test_a_group_in_which_the_user_is_unclear_lists_the_names(name):
    with pytest.raises(ValueError, match="users are 'Ana', 'Bo'"):
        ChatLog(GROUP, "7", name)


def test_one_name_is_the_users_whatever_their_id():
    assert [(m.name, m.bystander) for m in ChatLog(GROUP[:1], "7")] == [("Ana", False)]


def test_conversations_keep_their_ids_as_they_grow():
    def ids(log):
        return [message.conversation_id for message in ChatLog(log)]

    hello = user("Hi.")
    first, second = ids([[hello], [hello]])
    assert first != second
    assert ids([[hello, user("More.")], [hello]]) == [first, first, second]
    assert ids([{"id": 7, "messages": [hello]}, user("a", sessionId="s1")]) == ["7", "s1"]


def test_rows_of_other_conversations_are_not_replied_to():
    rows = [{"role": "bot", "content": "Your job?", "chat_id": 1}, user("A nurse.", chat_id=2)]
    assert [message.in_reply_to for message in ChatLog(rows)] == [None, None]


def test_metadata_is_the_flat_part_of_the_conversations_and_the_messages():
    rows = [user("a", metadata={"app": "web", "tags": ["x"], "n": None}), user("b", metadata=3)]
    rows.append(user("c", metadata={"dump": "x" * 5_000}))
    log = ChatLog({"metadata": {"app": "ios", "paid": True}, "messages": rows})
    assert [message.metadata for message in log] == [
        {"app": "web", "paid": True},
        {"app": "ios", "paid": True},
        {},
    ]
    assert log.left_out[0].startswith("message 3: metadata")


def test_unnamed_turns_beside_a_named_one():
    def bystanders(log, *who):
        return [message.bystander for message in ChatLog(log, *who)]

    bo, unnamed = GROUP[1:]
    with pytest.raises(ValueError, match="'Bo' and someone unnamed"):
        ChatLog([bo, unnamed], "ana")
    assert bystanders([bo, unnamed], "ana", "Ana") == [True, False]
    assert bystanders([bo, unnamed], "bo") == [False, False]
    assert bystanders([GROUP, [unnamed]], "ana") == [False, True, True, False]
