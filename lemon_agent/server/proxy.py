"""An OpenAI-compatible route that adds memory: hear the user, recall, ask upstream, hear it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Annotated
from urllib.parse import unquote

import httpx
from fastapi import APIRouter, Header, Request, Response

from lemon_agent.core.arguments import Id, check
from lemon_agent.live.run import Mode, Run, Turn
from lemon_agent.live.thread import Thread
from lemon_agent.server.completions import ChatRequest, Reply
from lemon_agent.server.gate import admit, key_holder
from lemon_agent.server.naming import named
from lemon_agent.server.service import Service
from lemon_agent.server.upstream import Relay, Upstream

_JSON_BODY = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


def proxy_routes(service: Service, upstream: Upstream) -> APIRouter:
    router = APIRouter(tags=["proxy"])

    @router.get("/v1/models")
    async def models(request: Request) -> Response:
        """The upstream's."""
        return Relay(await upstream.send(request, "/models"))

    @router.get("/v1/models/{name:path}")
    async def model(request: Request, name: str) -> Response:
        """The upstream's."""
        if ".." in unquote(name):  # that would spend the upstream's key on its other routes
            raise ValueError("a model's name must not hold two dots in a row")
        return Relay(await upstream.send(request, f"/models/{name}"))

    @router.post("/v1/chat/completions", openapi_extra=_JSON_BODY)
    async def chat_completions(
        request: Request,
        lemon_conversation_id: Annotated[Id | None, Header()] = None,
        lemon_memory: Annotated[Mode, Header()] = "on",
    ) -> Response:
        """The upstream's, with the memory of the request's `user`, or of the key's."""
        chat = ChatRequest.read(await request.body())
        user_id = _user_of(request, chat)
        if user_id is None or lemon_memory == "off":
            return Relay(await upstream.send(request, "/chat/completions", chat.raw))

        memory = service.memory_for(request)
        thread = Thread.of(memory, user_id, lemon_conversation_id)
        run = Run(memory, lemon_memory, thread, Turn(user_id))
        informed = await service.turns.run(partial(_informed, run, chat))
        answer = await upstream.send(request, "/chat/completions", informed)

        async def keep(reply: Reply) -> None:
            if reply.is_whole and chat.wants_prose and not await request.is_disconnected():
                await service.turns.finish(partial(run.answer, reply.text, by=""))
            else:
                thread.withhold(reply.text)

        return Relay(answer, _overheard(answer, keep) if answer.is_success else None)

    return router


def _user_of(request: Request, chat: ChatRequest) -> str | None:
    if (given := chat.body.get("user")) in (None, ""):
        return key_holder(request)
    admit(request, user_id := check(Id, "user", given))
    return user_id


def _informed(run: Run, chat: ChatRequest) -> bytes:
    said = named(chat.said, run.thread)
    (run.listen if chat.has_new_words else run.rejoin)(said, None)
    run.recall(said)
    return chat.with_block(run.block)


async def _overheard(
    answer: httpx.Response, keep: Callable[[Reply], Awaitable[None]]
) -> AsyncIterator[bytes]:
    """The answer's bytes. It is kept before its end is passed on, so the next turn comes after."""
    reply = Reply()
    if not answer.headers.get("content-type", "").startswith("text/event-stream"):
        reply.read_completion(content := await answer.aread())
        await keep(reply)
        yield content
        return
    async for piece in answer.aiter_bytes():
        if piece and not reply.has_ended:
            reply.read_events(piece)
            if reply.has_ended:
                await keep(reply)
        yield piece
    if not reply.has_ended:
        reply.read_events(b"")
        await keep(reply)
