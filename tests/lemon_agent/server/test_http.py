"""The routes as a client in any language meets them."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from lemon_agent import AccessError, NotFoundError, PersonaMemory, connect
from lemon_agent.errors import BusyError, StoreError
from lemon_agent.remote import keys
from lemon_agent.server import service
from lemon_agent.server.gate import MAX_BODY_BYTES
from tests.browser import page  # noqa: F401
from tests.helpers import texts
from tests.servers import KEY, lemon_serve

ANA = "/v1/users/ana"


def operations(http, user_id="ana"):
    """Each route of the API, with a body that it accepts."""
    bodies = {
        "observe": {"text": "Hi"},
        "remember": {"text": "Hi"},
        "recall": {"context": "Hi"},
        "search": {"query": "Hi"},
        "ingest": {"messages": []},
        "ingest_parsed": [],
        "update": {},
    }
    ids = {"user_id": user_id, "fact_id": "f", "message_id": "m", "conversation_id": "c"}
    for path, verbs in http.get("/openapi.json").json()["paths"].items():
        for verb, operation in verbs.items():
            yield verb.upper(), path.format(**ids), bodies.get(operation["operationId"])


def test_bodies_are_the_arguments_by_name(http):
    said = {"text": "I live in Leeds.", "at": "2024-05-01T09:00:00+09:00"}
    [change] = http.post("/v1/users/a%2Fb/observe", json=said).json()
    assert (change["fact"]["user_id"], change["fact"]["said_at"]) == ("a/b", said["at"])
    assert http.get("/v1/users/a%2Fb/facts?speaker=user&expired=false").json() == [change["fact"]]
    recalled = http.post("/v1/users/a%2Fb/recall", json={"context": "Where do I live?"}).json()
    assert "Leeds" in recalled["prompt"] and recalled["user"][0]["id"] == change["fact"]["id"]
    log = {"messages": [{"role": "user", "content": "I keep bees."}]}
    assert http.post(f"{ANA}/ingest", json=log).json()[0]["action"] == "added"
    assert http.delete("/v1/users/a%2Fb").status_code == 204
    assert http.get("/v1/users").json() == ["ana"]


@pytest.mark.parametrize(
    ("verb", "path", "body", "status", "cause"),
    [
        ("POST", f"{ANA}/observe", "{}", 422, "text: Field required"),
        ("POST", f"{ANA}/observe", '{"text": ["private"]}', 422, "text: Input should be a valid"),
        ("POST", f"{ANA}/observe", '{"text": "private", "at": "private"}', 422, "at: "),
        ("POST", f"{ANA}/observe", '{"text": "a", "metadata": {"private": []}}', 422, "metadata"),
        ("POST", f"{ANA}/observe", '{"text": "a", "metadata": {"n": NaN}}', 422, "metadata"),
        ("POST", f"{ANA}/observe", '{"text": "a", "user_id": "bo"}', 422, "user_id: Extra"),
        ("POST", f"{ANA}/observe", '{"text": "a", "\\ud800": 1}', 422, ""),
        ("POST", f"{ANA}/observe", '{"text": "private', 400, "not JSON"),
        ("POST", f"{ANA}/observe", '"private"', 422, "this route's JSON"),
        ("POST", f"{ANA}/recall", '{"context": [{"content": "private"}]}', 422, "needs a role"),
        ("POST", f"{ANA}/search", '{"query": "private", "k": -1}', 422, "k: "),
        ("POST", f"{ANA}/ingest", '{"messages": ["private"]}', 422, "bare text"),
        ("GET", f"{ANA}/facts?speaker=private", "", 422, "speaker: "),
        ("GET", "/v1/users/%20/facts", "", 422, "user_id: must not be empty"),
        ("GET", "/v1/users/%FF/facts", "", 422, "user_id: "),
        ("GET", f"{ANA}/facts/nothing", "", 404, "no stored fact"),
        ("DELETE", f"{ANA}/", "", 404, "no such route"),
        ("PUT", f"{ANA}/facts", "", 405, "another method"),
        ("POST", "/v1/chat/completions", "{}", 404, "no such route"),
    ],
)
def test_an_error_names_its_cause_and_not_the_input(http, verb, path, body, status, cause):
    reply = http.request(verb, path, content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == status
    assert cause in reply.json()["error"]["message"] and "private" not in reply.text


def test_no_route_reads_or_writes_a_path(http, remote, tmp_path):
    (path := tmp_path / "log.json").write_text('[{"role": "user", "content": "I keep bees."}]')
    assert http.post(f"{ANA}/ingest", json={"messages": str(path)}).status_code == 422
    assert http.post("/v1/load", json={"path": str(path)}).status_code == 422
    http.get("/v1/export", params={"path": str(tmp_path / "out")})
    assert remote.users() == [] and not (tmp_path / "out").exists()


def test_every_route_but_health_needs_the_key(http):
    others = [("GET", "/docs", None), ("GET", "/openapi.json", None), ("POST", "/mcp", {})]
    for verb, path, body in [*operations(http), *others]:
        for given in (b"", f"Bearer {KEY}x".encode(), b"Bearer \xff.", b"Basic !"):
            reply = http.request(verb, path, json=body, headers={"Authorization": given})
            assert reply.status_code == (200 if path == "/health" else 401), path
    assert http.get("/v1/users", auth=("", KEY)).status_code == 401


def test_a_users_key_opens_nothing_of_anyone_else(url, http, remote):
    remote.remember("I keep bees.", user_id="ana")
    bos = {"Authorization": f"Bearer {remote.user_key('bo')}"}
    opened = {
        path
        for verb, path, body in operations(http)
        if http.request(verb, path, json=body, headers=bos).status_code != 403
    }
    assert opened == {"/health", "/v1/settings", "/v1/warm_up"}
    closed = {
        path
        for verb, path, body in operations(http, "bo")
        if "/bo" in path and http.request(verb, path, json=body, headers=bos).status_code == 403
    }
    assert closed == {"/v1/users/bo/key"}
    assert texts(remote) == ["I keep bees."]


def test_a_users_key_can_be_neither_altered_nor_outlived(url, remote, monkeypatch):
    ours, theirs = (remote.user_key(user_id, days=1).split(".") for user_id in ("李.", "bo"))
    with connect(url, ".".join(ours)) as limited:
        assert limited.facts(user_id="李.") == []
    for altered in ([ours[0], theirs[1], *ours[2:]], [*ours[:2], "0", ours[3]]):
        with pytest.raises(AccessError, match="not this server's"):
            connect(url, ".".join(altered))
    with monkeypatch.context() as past:
        past.setattr("time.time", lambda: 1e9)
        old = keys.user_key(KEY, "ana", days=1)
    with pytest.raises(AccessError, match="expired"):
        connect(url, old)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
    ],
)
def test_a_web_page_is_refused_even_with_the_key(http, headers, status):
    for path in ("/health", "/v1/users"):
        reply = http.get(path, headers=headers)
        assert reply.status_code == status and "access-control-allow-origin" not in reply.headers


def test_the_docs_load_and_try_a_route_with_no_network(url, page):  # noqa: F811
    tab = page.context.browser.new_page(http_credentials={"username": "", "password": KEY})
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(f"{url}/docs#/memory/users")
    tab.get_by_role("button", name="Authorize").first.click()
    tab.get_by_label("auth-bearer-value").fill(KEY)
    tab.get_by_label("Apply credentials").click()
    tab.get_by_role("button", name="Close").last.click()
    tab.get_by_role("button", name="Try it out").click()
    with tab.expect_response(f"{url}/v1/users") as tried:
        tab.get_by_role("button", name="Execute").click()
    assert tried.value.status == 200
    assert all(address.startswith((url, "data:")) for address in asked)


@pytest.mark.parametrize("path", [f"{ANA}/observe", "/mcp"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_gets_413(http, remote, path, chunked):
    body = b" " * (MAX_BODY_BYTES + 1)
    headers = {
        "Authorization": f"Bearer {remote.user_key('ana')}",
        "Content-Type": "application/json",
    }
    reply = http.post(path, content=iter([body]) if chunked else body, headers=headers)
    assert reply.status_code == 413 and "8,388,608 bytes" in reply.text


def test_full_lanes_refuse_and_imports_keep_no_turn_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "MAX_WAITING_BULK", 1)
    release, room = threading.Event(), service.BULK_THREADS + 1
    monkeypatch.setattr(PersonaMemory, "ingest", lambda *_, **__: [] if release.wait(60) else None)
    log = [{"role": "user", "content": "Hi"}]
    with lemon_serve(tmp_path) as url, connect(url, KEY) as remote, ThreadPoolExecutor(9) as pool:
        imports = [pool.submit(remote.ingest, log, user_id="bo") for _ in range(room + 1)]
        assert isinstance(next(as_completed(imports)).exception(), BusyError)
        refused = httpx.post(f"{url}/v1/purge", headers={"Authorization": f"Bearer {KEY}"})
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert remote.observe("I keep bees.", user_id="ana")
        release.set()
        assert sum(not done.exception() for done in imports) == room


def test_logs_metrics_and_spans_hold_neither_text_nor_ids(http, remote, caplog, monkeypatch):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    caplog.set_level(logging.DEBUG, "lemon_agent")
    caplog.set_level(logging.DEBUG, "uvicorn.error")

    def fail(_, text, **__):
        raise RuntimeError(text)

    private = "zebra"
    remote.observe(f"I keep a {private}.", user_id=private)
    with pytest.raises(NotFoundError):
        remote.forget(private, user_id=private)
    http.get(f"/{private}")
    http.post("/mcp")
    monkeypatch.setattr(PersonaMemory, "remember", fail)
    crash = http.post(f"{ANA}/remember", json={"text": private})
    assert crash.status_code == 500 and "RuntimeError" in crash.text

    metrics, ended = http.get("/metrics").text, spans.get_finished_spans()
    assert 'route="/v1/users/{user_id}/observe",status="200"' in metrics
    assert 'route="/mcp"' in metrics
    assert "POST /v1/users/{user_id}/observe 200" in caplog.text and "RuntimeError" in caplog.text
    named = {span.name: span for span in ended}
    served, asked = named["POST /v1/users/{user_id}/observe"], named["lemon.observe"]
    assert served.parent.span_id == asked.context.span_id
    assert private not in "".join([metrics, caplog.text, crash.text, *(s.to_json() for s in ended)])


def test_a_store_that_fails_is_a_503(http, remote, monkeypatch):
    def fail(*_, **__):
        raise StoreError("the disk is full")

    monkeypatch.setattr(PersonaMemory, "facts", fail)
    assert http.get(f"{ANA}/facts").status_code == 503
    with pytest.raises(StoreError, match="the disk is full"):
        remote.facts(user_id="ana")
