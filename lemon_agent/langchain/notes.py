"""Puts what was recalled before a model, in a form that each kind of model reads."""

from collections.abc import Sequence
from contextlib import suppress

from langchain_core.messages import AnyMessage, HumanMessage

from lemon_agent.core.facts import wording
from lemon_agent.formats.message import speaker_of
from lemon_agent.generator.prompt import NOTES, PERSONAS
from lemon_agent.read.recall import Recall

_RESULT_BLOCKS = ("tool_result", "function_call_output")


def carrier(messages: Sequence[AnyMessage]) -> int | None:
    """Where the notes go: the user's latest message, or the summary that took its place."""
    for index, message in reversed(list(enumerate(messages))):
        with suppress(ValueError):  # a role of the app's own
            is_users = isinstance(message, HumanMessage) or speaker_of(message) == "user"
            if is_users and not _holds_results(message):
                return index
    return None


def with_recall(message: AnyMessage, recall: Recall, block: str) -> AnyMessage:
    """A copy of `message` that opens with the block, and has the facts as data too.

    It takes both, since later middleware may swap the model. Our generator leaves the block out.
    """
    # Its budgets are tight, so what fits the context goes before what always matters.
    facts = {
        f.id: f for f in (*recall.bot, *recall.user, *recall.standing, *recall.profile)
    }.values()
    if not (facts or block):
        return message
    personas = {side: [wording(f) for f in facts if f.speaker == side] for side in ("bot", "user")}
    notes, content = f"{block.rstrip()}\n\n" if block else "", message.content
    if isinstance(content, str):
        content = notes + content
    elif notes:
        content = [{"type": "text", "text": notes}, *content]
    extras = {**message.additional_kwargs, PERSONAS: personas, NOTES: notes}
    return message.model_copy(update={"content": content, "additional_kwargs": extras})


def _holds_results(message: AnyMessage) -> bool:
    """Providers want tool results first in their message."""
    blocks = message.content if isinstance(message.content, list) else []
    return any(isinstance(b, dict) and b.get("type") in _RESULT_BLOCKS for b in blocks)
