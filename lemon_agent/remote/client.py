"""`connect`: the methods of `PersonaMemory`, on a `lemon serve`."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx
from opentelemetry import propagate, trace

from lemon_agent.core.arguments import MAX_MESSAGE_CHARS, Id, check, persona_texts, plain_errors
from lemon_agent.core.facts import Change
from lemon_agent.core.messages import Message
from lemon_agent.errors import FileError, StoreError
from lemon_agent.formats import archive, chatlog
from lemon_agent.formats.jsonfile import StrPath
from lemon_agent.formats.message import context_turns, parse
from lemon_agent.memory import PersonaMemory
from lemon_agent.remote import failures, keys, routes
from lemon_agent.remote.addresses import CONNECT_SECONDS, is_local, server_url
from lemon_agent.remote.routes import ROUTES, Agent, ParsedMessage, Route, filled
from lemon_agent.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")

_TURN_TIMEOUT = httpx.Timeout(60, connect=CONNECT_SECONDS)
_BULK_TIMEOUT = httpx.Timeout(None, connect=CONNECT_SECONDS)
_BATCH_MESSAGES, _BATCH_CHARS = 32, 100_000

_tracer = trace.get_tracer("lemon_agent")


def _served(
    method: Callable[Concatenate[PersonaMemory, P], T],
) -> Callable[Concatenate["RemoteMemory", P], T]:
    route = ROUTES[method.__name__]

    @wraps(method)
    def call(self: "RemoteMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._call(route, route.arguments(*args, **kwargs))

    return call


class RemoteMemory:
    """What `connect` gives. Its methods take, return and raise what `PersonaMemory`'s do."""

    def __init__(self, url: str, api_key: str | None, agent: Agent) -> None:
        self._url = url
        headers = {"Authorization": f"Bearer {keys.usable(api_key)}"} if api_key else {}
        if given := agent.model_dump(exclude_none=True):
            headers[routes.AGENT_HEADER] = json.dumps(given)
        # HTTP_PROXY is no way to this machine, and would be shown the key.
        self._http = httpx.Client(headers=headers, trust_env=not is_local(url))
        try:
            self._settings = Settings(**self._json("settings", "GET", "/v1/settings"))
        except BaseException:
            self.close()
            raise

    @property
    def settings(self) -> Settings:
        """The server's."""
        return self._settings

    observe = _served(PersonaMemory.observe)
    remember = _served(PersonaMemory.remember)
    recall = _served(PersonaMemory.recall)
    search = _served(PersonaMemory.search)
    facts = _served(PersonaMemory.facts)
    profile = _served(PersonaMemory.profile)
    users = _served(PersonaMemory.users)
    get = _served(PersonaMemory.get)
    history = _served(PersonaMemory.history)
    update = _served(PersonaMemory.update)
    restore = _served(PersonaMemory.restore)
    forget = _served(PersonaMemory.forget)
    forget_message = _served(PersonaMemory.forget_message)
    forget_conversation = _served(PersonaMemory.forget_conversation)
    forget_user = _served(PersonaMemory.forget_user)
    purge = _served(PersonaMemory.purge)
    warm_up = _served(PersonaMemory.warm_up)
    aobserve: Callable[..., Any] = PersonaMemory.aobserve
    arecall: Callable[..., Any] = PersonaMemory.arecall

    def ingest(
        self,
        messages: StrPath | Iterable[Any],
        *,
        user_id: str,
        progress: Callable[[int, int], object] | None = None,
        name: str | None = None,
    ) -> list[Change]:
        """As `PersonaMemory.ingest`. The log is read here, and sent a few messages at a time."""
        log = chatlog.ChatLog.of(messages, user_id, name)
        path = filled(routes.PARSED_LOG, user_id=user_id)
        changes, done = [], 0
        for batch in _batches(log):
            body = [{key: getattr(m, key) for key in ParsedMessage.model_fields} for m in batch]
            reply = self._json("ingest", "POST", path, timeout=_BULK_TIMEOUT, **_as_json(body))
            changes += ROUTES["ingest"].result.validate_python(reply)
            for _ in batch:
                done += 1
                if progress:
                    progress(done, len(log))
        return changes

    def export(self, path: StrPath, *, user_id: str | None = None) -> None:
        """As `PersonaMemory.export`, to a file on this machine."""
        source = "/v1/export"
        if user_id is not None:
            source = filled(f"{routes.USER}/export", user_id=check(Id, "user_id", user_id))
        with self._response("export", "GET", source, timeout=_BULK_TIMEOUT) as response:
            archive.write_text(path, response.iter_text())

    def load(self, path: StrPath, *, user_id: str | None = None) -> None:
        """As `PersonaMemory.load`, from a file on this machine."""
        query = {} if user_id is None else {"user_id": check(Id, "user_id", user_id)}
        try:
            with Path(path).open("rb") as file:
                self._json(
                    "load", "POST", "/v1/load", params=query, content=file, timeout=_BULK_TIMEOUT
                )
        except OSError as error:
            raise FileError(f"{path}: {error.strerror}") from error
        except FileError as error:
            raise FileError(str(error).replace(routes.UPLOAD, str(path), 1)) from None

    def user_key(self, user_id: str, *, days: float | None = None) -> str:
        """A key that opens this user's memory and no other, for good or for so many `days`."""
        path = filled(f"{routes.USER}/key", user_id=check(Id, "user_id", user_id))
        body = {"days": check(keys.Days | None, "days", days)}
        return str(self._json("user_key", "POST", path, **_as_json(body))["key"])

    def close(self) -> None:
        """Close the connections. The server goes on."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, route: Route, arguments: dict[str, Any]) -> Any:
        path = filled(route.path, **{name: arguments.pop(name) for name in route.in_path})
        if "context" in arguments:
            arguments["context"] = _plain_context(arguments["context"])
        sent: dict[str, Any] = {"timeout": _BULK_TIMEOUT if route.is_bulk else _TURN_TIMEOUT}
        if route.verb == "GET":
            sent["params"] = {name: value for name, value in arguments.items() if value is not None}
        elif route.body.model_fields:
            sent |= _as_json(arguments)
        return route.result.validate_python(self._json(route.name, route.verb, path, **sent))

    def _json(self, name: str, verb: str, path: str, **sent: Any) -> Any:
        with self._response(name, verb, path, **sent) as response:
            try:
                return json.loads(response.read() or "null")
            except ValueError:
                raise failures.from_response(response) from None

    @contextmanager
    def _response(self, name: str, verb: str, path: str, **sent: Any) -> Iterator[httpx.Response]:
        if self._http.is_closed:
            raise StoreError("this memory is closed")
        sent = {"timeout": _TURN_TIMEOUT, "headers": {}, **sent}
        with _tracer.start_as_current_span(
            f"lemon.{name}",
            kind=trace.SpanKind.CLIENT,
            record_exception=False,  # its message may hold an id
            set_status_on_exception=False,
        ):
            propagate.inject(sent["headers"])
            try:
                with self._http.stream(verb, self._url + path, **sent) as response:
                    if not response.is_success:
                        response.read()
                        raise failures.from_response(response)
                    yield response
            except httpx.HTTPError as error:
                cause = str(error) or type(error).__name__
                raise StoreError(f"cannot reach lemon serve at {self._url}: {cause}") from error


def connect(
    url: str,
    api_key: str | None = None,
    *,
    agent_id: str | None = None,
    bot_persona: Iterable[str] | None = None,
) -> RemoteMemory:
    """The memory of a `lemon serve`. No model is loaded here, and the settings are the server's.

    Args:
        url: Such as `http://127.0.0.1:8765`.
        api_key: The default is `LEMON_API_KEY`, or else, for a server on this machine, the key
            that `lemon serve` made.
        agent_id: Whose bot facts and replies these are. The default is the server's.
        bot_persona: Fixed facts about the bot. The default is the server's, for its own agent.

    Raises:
        AccessError: From here or any method, if the key is wrong, or is another user's.
        StoreError: From here or any method, if the server cannot be reached.

    Example:
        ```python
        with connect("http://127.0.0.1:8765") as memory:
            memory.observe("I live in Leeds.", user_id="ana")
        ```
    """
    url = server_url(url)
    persona = None if bot_persona is None else persona_texts(bot_persona)
    with plain_errors():
        agent = Agent(agent_id=agent_id, bot_persona=persona)
    if api_key is None:
        api_key = keys.from_environment() or (keys.from_file() if is_local(url) else None)
    return RemoteMemory(url, api_key, agent)


def _as_json(body: object) -> dict[str, Any]:
    content = json.dumps(body, default=datetime.isoformat)
    return {"content": content, "headers": {"Content-Type": "application/json"}}


def _plain_context(context: str | Sequence[Any]) -> list[Any]:
    """Only the words are sent, whatever kind of message holds them."""
    context_turns(context)  # for its errors
    said = filter(None, map(parse, context if isinstance(context, list | tuple) else [context]))
    return [{"role": m.speaker, "content": m.text[-MAX_MESSAGE_CHARS:]} for m in said] or [""]


def _batches(log: Iterable[Message]) -> Iterator[list[Message]]:
    batch: list[Message] = []
    for message in log:
        batch.append(message)
        if len(batch) == _BATCH_MESSAGES or sum(len(m.text) for m in batch) > _BATCH_CHARS:
            yield batch
            batch = []
    if batch:
        yield batch
