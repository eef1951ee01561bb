"""Has the chat model write a reply, and notes why if it does not finish."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage

from lemon_ui.bot import Bot
from lemon_ui.conversation import Reply

POLL_SECONDS = 0.05

_SYSTEM_PROMPT = (
    "You are a friendly companion. Reply in one or two sentences of plain text, in the user's "
    "language. If memories of earlier conversations come with their message, use them."
)
_TOO_LONG = "The model reached its limit of tokens."
_ENDINGS = {
    "length": _TOO_LONG,
    "max_tokens": _TOO_LONG,
    "content_filter": "The provider's content filter ended it.",
}


class UnfinishedError(Exception):
    """Its message is the cause, for the page."""


async def write(bot: Bot, reply: Reply, memory: Callable[[], AgentMiddleware[Any, Any]]) -> None:
    """Fill in `reply` as the words come. `memory` is called once the models have loaded."""
    try:
        model = await _unless_stopped(reply, bot.loaded_model())
        middleware = [await asyncio.to_thread(memory)] if reply.uses_memory else []
        watch = _Watch(reply, bot.timeout)
        # Our own generators are trained without a system prompt.
        prompt = None if bot.reads_only_facts else _SYSTEM_PROMPT
        agent: Any = create_agent(model, system_prompt=prompt, middleware=[*middleware, watch])
        config = {"configurable": {"thread_id": reply.conversation_id}}
        stream = agent.astream({"messages": reply.messages}, config, stream_mode="messages")
        async for piece, _ in stream:
            watch.note_piece()
            reply.text += piece.text
    except Exception as error:
        reply.error = _cause(error)
    finally:
        reply.stage = "finished"


class _Watch(AgentMiddleware[Any, Any]):
    """Hands the memory an empty reply in place of an unfinished one.

    So the run ends as any other does: the turn is reported, and no broken words are stored.
    """

    def __init__(self, reply: Reply, timeout: float) -> None:
        self._reply, self._timeout = reply, timeout
        self._heard_at = 0.0

    def note_piece(self) -> None:
        self._heard_at = time.monotonic()

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any] | AIMessage:
        self._reply.stage, self._heard_at = "writing", time.monotonic()
        try:
            response = await _unless_stopped(self._reply, handler(request), self._require_life)
            self._require_whole(response.result[-1])
        except Exception as error:  # whatever the model's provider raises
            self._reply.error = _cause(error)
            return AIMessage("")
        return response

    def _require_life(self) -> None:
        if time.monotonic() - self._heard_at > self._timeout:
            raise UnfinishedError(f"The model sent nothing for {self._timeout:g} s.")

    def _require_whole(self, message: Any) -> None:
        about = message.response_metadata
        ending = about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason")
        if cause := _ENDINGS.get(str(ending).lower()):
            raise UnfinishedError(cause)
        if not message.text.strip():
            raise UnfinishedError("The model's answer was empty.")
        if about.get("model_provider") == "openai" and not (ending or about.get("status")):
            raise UnfinishedError("The server closed the connection.")


async def _unless_stopped(
    reply: Reply, work: Awaitable[Any], check: Callable[[], None] = lambda: None
) -> Any:
    """Giving up cancels the work, which closes its request and ends its retries."""
    task = asyncio.ensure_future(work)
    try:
        while not reply.is_stopped:
            await asyncio.wait([task], timeout=POLL_SECONDS)
            if task.done():
                return task.result()
            check()
        raise UnfinishedError("You stopped it.")
    finally:
        task.cancel()


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__
