"""The first step of a write: out go secrets, and what a model thought before it spoke."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lemon_agent.core.messages import Message
from lemon_agent.formats.message import without_reasoning
from lemon_agent.write import secrets


def redacted(message: Message) -> Message:
    asked = message.in_reply_to
    if asked and message.speaker == "user":
        asked = without_reasoning(asked)
    return answering(message, asked and secrets.mask(asked))


def all_redacted(log: Iterable[Message]) -> Iterator[Message]:
    """`redacted` for each, without masking one again as what the next replies to."""
    last: dict[str | None, str] = {}
    for message in log:
        asked = last.get(message.in_reply_to)
        yield (clean := answering(message, asked) if asked else redacted(message))
        last = {message.text: clean.text}


def answering(message: Message, asked: str | None) -> Message:
    """Redacted as the reply to `asked`, which is redacted already, and may ask for a secret."""
    text = without_reasoning(message.text) if message.speaker == "bot" else message.text
    message = replace(message, text=secrets.mask(text, asked or ""), in_reply_to=asked)
    if message.live:  # its metadata is the caller's own, and must come back as it was given
        return message
    metadata = {
        key: secrets.MASK if secrets.mask(pair := f"{key}: {value}") != pair else value
        for key, value in message.metadata.items()
    }
    return replace(message, metadata=metadata)
