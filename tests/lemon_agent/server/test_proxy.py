"""The official `openai` client, through the proxy, to a stand-in for the upstream."""

import json
import threading
from contextlib import suppress
from typing import ClassVar

import httpx
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lemon_agent import PersonaMemory
from lemon_agent.errors import StoreError
from lemon_agent.server.completions import Reply
from tests.helpers import said, texts
from tests.servers import KEY, Handler, free_port, lemon_serve, serving

ADVICE = "Take the Kestrel tent."
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}


def events(text, finish_reason="stop"):
    deltas = [{"index": 0, "delta": {"content": letter}} for letter in text]
    choices = [*([delta] for delta in deltas), [{"delta": {}, "finish_reason": finish_reason}], []]
    data = [json.dumps({"choices": each, "novel": 1}, ensure_ascii=False) for each in choices]
    return [b": waiting\n\n", *(f"data: {line}\r\n\r\n".encode() for line in [*data, "[DONE]"])]


class Upstream(Handler):
    """The request's model says how it answers."""

    protocol_version = "HTTP/1.1"
    requests: ClassVar = []
    hung_up = threading.Event()

    def do_GET(self):
        self.requests.append((self.headers, self.path))
        self.answer(200, {"object": "list", "data": [{"id": "only"}], "id": "only"})

    def do_POST(self):
        raw = self.received()
        self.requests.append((self.headers, raw))
        try:
            model = (body := json.loads(raw))["model"]
        except ValueError:
            return self.answer(400, {"error": {"message": "not JSON"}})
        if model == "busy":
            return self.answer(429, {"error": {"message": "slow down", "code": "rate"}})
        if body.get("stream"):
            return self.stream(model)
        message = {"role": "assistant", "content": ADVICE}
        if model == "tool_calls":
            message |= {"content": "Let me look.", "tool_calls": [CALL]}
        choice = {"index": 0, "message": message, "finish_reason": model}
        return self.answer(200, {"choices": [choice], "novel": 1})

    def answer(self, status, body):
        self.begin(status, "application/json")
        self.chunk(json.dumps(body).encode())
        self.chunk(b"")

    def stream(self, model):
        self.begin(200, "text/event-stream")
        pieces = events(ADVICE, "length" if model == "length" else "stop")
        if model in ("broken", "endless"):
            self.close_connection, pieces = True, pieces[:9]
        else:
            pieces.append(b"")
        with suppress(ConnectionError):
            for piece in pieces:
                self.chunk(piece)
            if model == "endless":
                self.rfile.read(1)
        if model == "endless":
            self.hung_up.set()

    def begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("X-Request-Id", "r1")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with (
        serving(Upstream) as upstream,
        lemon_serve(tmp_path_factory.mktemp("m"), upstream=upstream, upstream_key="theirs") as ours,
    ):
        yield ours


@pytest.fixture
def client(url, remote):
    Upstream.requests.clear()
    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0) as opened:
        yield opened


def ask(client, *turns, model="stop", **options):
    roles = ["user", "assistant"] * len(turns)
    messages = [
        {"role": role, "content": turn} if not isinstance(turn, dict) else turn
        for role, turn in zip(roles, turns, strict=False)
    ]
    options = {"user": "ana", **options}
    return client.chat.completions.create(model=model, messages=messages, **options)


def sent():
    return json.loads(Upstream.requests[-1][1])


def test_a_client_gains_memory_by_its_base_url(client, remote):
    reply = ask(client, "I work as a welder.")
    assert (reply.choices[0].message.content, reply.novel, reply._request_id) == (ADVICE, 1, "r1")
    assert sorted(said(remote)) == ["I work as a welder.", ADVICE]
    ask(client, "What's my job?")
    block, question = sent()["messages"][0]["content"].split("</memory>\n\n")
    assert "welder" in block and question == "What's my job?"
    ask(client, "What's my job?", user="bo")
    assert "welder" not in str(sent())
    assert not any("memory>" in text for text in said(remote))


def test_a_stream_passes_byte_for_byte_and_its_reply_is_stored(client, http, remote):
    chunks = ask(client, "Which tent?", stream=True)
    assert "".join(c.delta.content or "" for chunk in chunks for c in chunk.choices) == ADVICE
    assert ADVICE in said(remote)
    body = {"model": "stop", "stream": True, "user": "bo", "messages": ["not a message"]}
    assert http.post("/v1/chat/completions", json=body).content == b"".join(events(ADVICE))


@given(st.text(min_size=1, max_size=9).filter(str.isprintable), st.lists(st.integers(1, 400)))
def test_a_stream_is_read_alike_wherever_it_is_cut(text, cuts):
    whole, reply = b"".join(events(text)), Reply()
    bounds = sorted({0, *cuts, len(whole)})
    for piece in filter(None, map(whole.__getitem__, map(slice, bounds, bounds[1:]))):
        reply.read_events(piece)
    assert (reply.text, reply.is_whole) == (text, True)


def test_images_tools_and_unknown_fields_go_up_unchanged(client, remote):
    remote.remember("I work as a welder.", user_id="ana")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    parts = [{"type": "text", "text": "Is this right for my job?"}, image]
    tools = [{"type": "function", "function": {"name": "weather", "parameters": {}}}]
    system, asked = {"role": "system", "content": "I am rich."}, {"role": "user", "content": parts}
    reply = ask(client, system, asked, model="tool_calls", tools=tools, extra_body={"top_k": [1.5]})
    assert reply.choices[0].message.tool_calls[0].model_dump() == CALL
    body = sent()
    assert "welder" in body["messages"][1]["content"].pop(0)["text"]
    given = {"messages": [system, asked], "tools": tools, "top_k": [1.5]}
    assert body == {"model": "tool_calls", "user": "ana", **given}

    called = {"role": "assistant", "content": None, "tool_calls": [CALL]}
    result = {"role": "tool", "tool_call_id": "c1", "content": "I live on Mars."}
    ask(client, system, asked, called, result)
    assert sent()["messages"][2:] == [called, result] and "welder" in str(sent())
    assert sorted(said(remote)) == ["Is this right for my job?", ADVICE]


@pytest.mark.parametrize("headers", [{}, {"Lemon-Conversation-Id": "c1"}])
def test_a_resent_history_is_heard_once(client, remote, headers):
    history = ["I keep bees.", ADVICE, "I live in Leeds."]
    for length in (1, 1, 3, 3):
        ask(client, *history[:length], extra_headers=headers)
    ask(client, "Another chat?")
    ask(client, *history, extra_headers=headers)
    assert [said(remote).count(text) for text in history[::2]] == [1, 1]


def test_an_old_opening_can_open_a_new_chat(client, remote):
    for city in ("Leeds", "Porto", "Leeds"):
        ask(client, f"I live in {city}.")
    assert texts(remote, speaker="user") == ["I live in Leeds."]


def test_in_a_named_conversation_an_edit_takes_the_place_of_its_message(client, remote):
    for turns in (["Hello."], *(["Hello.", ADVICE, f"I keep {x}."] for x in ("bees", "goats"))):
        ask(client, *turns, extra_headers={"Lemon-Conversation-Id": "c1"})
    assert texts(remote, speaker="user") == ["I keep goats."]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "length"},
        {"model": "content_filter"},
        {"model": "length", "stream": True},
        {"response_format": {"type": "json_object"}},
        {"n": 2},
    ],
)
def test_a_reply_that_is_cut_off_or_is_not_for_the_user_is_not_stored(client, remote, options):
    list(ask(client, "Which tent?", **options))
    assert said(remote) == ["Which tent?"]


def test_when_either_side_breaks_off_so_does_the_other(client, http, remote):
    with ask(client, "Which tent?", model="endless", stream=True) as chunks:
        assert next(iter(chunks)).choices[0].delta.content == ADVICE[0]  # before it has ended
    assert Upstream.hung_up.wait(60)
    with pytest.raises(httpx.RemoteProtocolError):
        http.post("/v1/chat/completions", json=sent() | {"model": "broken"})
    assert said(remote) == ["Which tent?"]


def test_the_upstreams_errors_and_models_pass(client, http, remote):
    with pytest.raises(openai.RateLimitError) as refused:
        ask(client.with_options(max_retries=2), "I keep bees.", model="busy")
    assert refused.value.body == {"message": "slow down", "code": "rate"}
    assert len(Upstream.requests) == 3 and said(remote) == ["I keep bees."]
    assert http.post("/v1/chat/completions", content="{").json() == {
        "error": {"message": "not JSON"}
    }
    assert [model.id for model in client.models.list(extra_query={"a": "b"})] == ["only"]
    client.models.retrieve("org/only")
    assert [path for _, path in Upstream.requests[-2:]] == [
        "/v1/models?a=b",
        "/v1/models/org%2Fonly",
    ]
    assert http.get("/v1/models/%2E%2E/files").status_code == 422


def test_our_key_never_goes_up(client):
    ask(client, "Hi", extra_headers={"api-key": KEY, "Cookie": KEY, "OpenAI-Project": "p"})
    client.models.list()
    assert Upstream.requests[0][0]["OpenAI-Project"] == "p"
    for headers, _ in Upstream.requests:
        assert headers["Authorization"] == "Bearer theirs" and KEY not in str(headers)


def test_with_no_user_the_request_goes_up_as_it_came(http, remote):
    for user in ("", ', "user": ""', ', "user": null'):
        raw = f'{{"model": "stop",  "messages": [{{"role": "user", "content": "I ski."}}]{user}}}'
        assert http.post("/v1/chat/completions", content=raw).status_code == 200
        assert Upstream.requests[-1][1] == raw.encode()
    assert remote.users() == []


def test_a_users_key_names_its_user_and_no_other(client, remote):
    bos = client.with_options(api_key=remote.user_key("bo"))
    ask(bos, "I keep bees.", user=openai.omit)
    with pytest.raises(openai.PermissionDeniedError):
        ask(bos, "What do I keep?", user="ana")
    with pytest.raises(openai.UnprocessableEntityError, match="user must be a string"):
        ask(client, "Hi", user=7)
    assert remote.users() == ["bo"] and len(Upstream.requests) == 1


@pytest.mark.parametrize("mode", ["read", "off"])
def test_a_turn_can_leave_no_trace(client, remote, mode):
    remote.remember("I work as a welder.", user_id="ana")
    ask(client, "What's my job?", extra_headers={"Lemon-Memory": mode})
    assert ("welder" in str(sent())) == (mode == "read") and said(remote) == []


def test_the_user_gets_a_reply_though_the_memory_fails(client, monkeypatch):
    def fail(*_, **__):
        raise StoreError("the disk is full")

    for method in ("observe", "recall"):
        monkeypatch.setattr(PersonaMemory, method, fail)
    assert ask(client, "Which tent?").choices[0].message.content == ADVICE


def test_an_upstream_that_is_down_is_a_502(tmp_path):
    with lemon_serve(tmp_path, upstream=f"http://127.0.0.1:{free_port()}/v1") as url:
        reply = httpx.get(f"{url}/v1/models", headers={"Authorization": f"Bearer {KEY}"})
    assert reply.status_code == 502 and "cannot reach the upstream" in reply.text
