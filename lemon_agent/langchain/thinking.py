"""Keeps a model's signed thinking from being sent back under another prompt.

Anthropic binds a thinking block to all that came before it, and refuses a request in which any of
that has changed. The memory's notes are gone from a message by the next turn, so the thinking that
followed them goes too. Leaving out every block up to some point is allowed; a gap is not.
"""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage

_STAMP = "lemon_prompt"  # in a reply's `response_metadata`: a digest of the message that it saw


def stamp(replies: Sequence[BaseMessage], prompt: str) -> None:
    for reply in replies:
        if _has_signed(reply):
            reply.response_metadata[_STAMP] = prompt


def without_stale(messages: Sequence[AnyMessage], start: int, prompt: str) -> list[AnyMessage]:
    """`messages` with only the thinking that was done after `start`, under this very `prompt`."""
    for index, message in enumerate(messages[start:], start):
        if _has_signed(message) and message.response_metadata.get(_STAMP) != prompt:
            start = index + 1
    return [*filter(None, map(_unsigned, messages[:start])), *messages[start:]]


def _unsigned(message: AnyMessage) -> AnyMessage | None:
    if not isinstance(message, AIMessage) or not _has_signed(message):
        return message
    content = [block for block in message.content if not _is_signed(block)]
    return (
        message.model_copy(update={"content": content}) if content or message.tool_calls else None
    )


def _has_signed(message: BaseMessage) -> bool:
    return isinstance(message.content, list) and any(map(_is_signed, message.content))


def _is_signed(block: Any) -> bool:
    """As Anthropic, Bedrock and LangChain's standard blocks write it."""
    if not isinstance(block, dict):
        return False
    kind = block.get("type")
    if kind == "non_standard":
        return _is_signed(block.get("value"))
    if kind == "reasoning":
        return "signature" in block.get("extras", {})
    return kind in ("thinking", "redacted_thinking", "reasoning_content")
