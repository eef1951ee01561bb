"""The first step of a write: out go secrets, and what a model thought before it spoke."""

from dataclasses import replace

from lemon_agent.core.messages import Message
from lemon_agent.formats.message import without_reasoning
from lemon_agent.write import secrets


def redacted(message: Message) -> Message:
    text, asked = message.text, message.in_reply_to or ""
    if message.speaker == "bot":
        text = without_reasoning(text)
    else:
        asked = without_reasoning(asked)
    in_reply_to = message.in_reply_to and secrets.mask(asked)
    message = replace(message, text=secrets.mask(text, asked), in_reply_to=in_reply_to)
    if message.live:  # its metadata is the caller's own, and must come back as it was given
        return message
    metadata = {
        key: secrets.MASK if secrets.mask(pair := f"{key}: {value}") != pair else value
        for key, value in message.metadata.items()
    }
    return replace(message, metadata=metadata)
