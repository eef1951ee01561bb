"""What a reader is given, and what it makes of a message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from lemon_agent.core.facts import Span, Speaker, Statement
from lemon_agent.core.messages import Message, Voice

# From the bot this is the lack of a fact. Stored, it would teach the bot to deny the fact again.
UNSAID = re.compile(r"\bI (?:haven['’]t|have not|never) (?:mentioned|said|told you)\b")


class Turn(NamedTuple):
    """An earlier message, as far as it is kept.

    Attributes:
        in_play: It left a role-play on.
        subject: Whom its last fact about someone else is about.
    """

    speaker: Speaker
    text: str
    in_play: bool = False
    subject: str | None = None


@dataclass(frozen=True)
class Reading:
    """
    Attributes:
        voices: The stretches that are not in the speaker's own voice.
        barred: The stretches on a topic that is never stored.
        withheld: No passage of the message is to be kept, and nothing of the reply.
        in_play: It leaves a role-play on.
        corrects: Its statements set right what the speaker has just said.
        withdraws: The words that cancel a standing instruction. If they are `standing`, they can
            also set one, as "stop using lists" does.
        forgets: The words that name what is to be erased, or "" for what was just said.
    """

    statements: Sequence[Statement] = ()
    voices: Sequence[tuple[Span, Voice]] = ()
    barred: Sequence[Span] = ()
    withheld: bool = False
    in_play: bool = False
    corrects: bool = False
    withdraws: Statement | None = None
    forgets: str | None = None


class Reader(Protocol):
    def read(self, message: Message, earlier: Sequence[Turn]) -> Reading:
        """`earlier` holds the messages before it, oldest first."""

    def describe(self, statement: Statement, message: Message) -> Statement | None:
        """A caller's own fact with its topic and subject, or None if it is never to be stored."""
        return statement

    def prepare(self, message: Message) -> None:
        """Do the work that needs no context, so that `read` finds it cached."""
        return


class WholeMessages(Reader):
    """For `Settings(extract=False)`."""

    def read(self, message: Message, earlier: Sequence[Turn]) -> Reading:
        text = message.text.strip()
        return Reading([Statement(text, span=(0, len(message.text)))] if text else [])
