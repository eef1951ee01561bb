"""What the reader sees at once: a piece of a message, after a little of what came before."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from lemon_agent.core.facts import Span, Speaker
from lemon_agent.core.messages import Message
from lemon_agent.write import clauses
from lemon_agent.write.labels import READER_TURNS
from lemon_agent.write.reading import Turn

# In bytes of UTF-8, which follow a text's tokens in any script.
_WINDOW_BYTES, _LEAD_BYTES, _TAIL_BYTES = 600, 120, 240
_CONTEXT_TOKENS, _TURN_TOKENS, _PASSED_OVER_TOKENS = 72, 36, 10
_FIRST_PERSON = re.compile(
    r"\b(?:i|my|yo|mis?|soy|tengo|je|j|mon|ma|mes|ich|mein\w*)\b|[我私僕俺]|나는|저는|내가|제가",
    re.IGNORECASE,
)
# Where an assistant's "I" only serves the task.
_SERVING = re.compile(
    r"""\bi(?:['’](?:m|d|ll|ve)|\ (?:am|would|will|have|do))?\ (?:(?:be|also|so|highly|just)\ )?
        (?: hope | recommend | suggest | apologi[sz]e | understand | happy | glad | sorry | here\ to
          | (?:can(?:['’]t|not)?\ )?(?:help|assist|provided?|offer|included?)
          | an\ ai | a\ (?:large\ )?language )\b
    | \bmy\ (?:previous|apolog|recommendation|suggestion|answer|response|pleasure)
    | \bi\b(?!['’ ][a-z\d])  # a numeral, or a variable
    | 我(?:们?可以|建议|推荐|希望|来|会?为[您你]|[帮给][您你]|很(?:乐意|高兴|抱歉)|无法|理解)
    | (?<=[诉问])我""",
    re.IGNORECASE | re.VERBOSE,
)


class Window(NamedTuple):
    """`text` holds the message's `span` after `lead` characters that only set the scene."""

    text: str
    span: Span
    lead: int = 0

    @property
    def shift(self) -> int:
        """From a place in `text` to the same in the message."""
        return self.span[0] - self.lead


def windows(message: Message) -> list[Window]:
    """Later ones repeat the opening, since "Summarise this:" governs all that follows it."""
    text = message.text
    opening = text.strip().partition("\n")[0].encode()[:_LEAD_BYTES].decode(errors="ignore")
    found: list[Window] = []
    aside = _aside(text, opening)
    pieces = list(_pieces(text[:aside]))
    for number, (start, end) in enumerate(pieces):
        lead = "".join(clauses.sentences(opening)[:1]) + "\n" if number else ""
        # An assistant writes at length, and seldom of itself.
        if len(pieces) == 1 or message.speaker == "user" or _is_personal(text[start:end]):
            found.append(Window(lead + text[start:end], (start, end), len(lead)))
    return [*found, Window(text[aside:], (aside, len(text)))] if aside < len(text) else found


def context(message: Message, earlier: Sequence[Turn]) -> list[Turn]:
    """The ends of the latest turns, oldest first."""
    turns = list(earlier)
    if turns and not turns[-1].in_play:  # what follows a role-play is not read in its light
        turns = list(takewhile(lambda turn: not turn.in_play, reversed(turns)))[::-1]
    if message.in_reply_to:
        if turns and turns[-1].speaker != message.speaker:
            turns[-1] = turns[-1]._replace(text=message.in_reply_to)
        else:
            other: Speaker = "bot" if message.speaker == "user" else "user"
            turns.append(Turn(other, message.in_reply_to, bool(turns) and turns[-1].in_play))
    return [turn._replace(text=tail(turn.text)) for turn in turns[-READER_TURNS:]]


def tail(text: str) -> str:
    """From the start of a sentence, if one begins near the end."""
    if len(whole := text.strip().encode()) <= _TAIL_BYTES:
        return text.strip()
    end = whole[-_TAIL_BYTES:].decode(errors="ignore")
    return " ".join(clauses.sentences(end)[1:]) or end


def shares(message: Message, turns: Sequence[Turn], lengths: Sequence[int]) -> list[int]:
    """How many tokens of each turn to read: most of the last one, and of the speaker's own."""
    left, counts = _CONTEXT_TOKENS, list[int]()
    for turn, length in zip(reversed(turns), reversed(lengths), strict=True):
        matters = not counts or turn.speaker == message.speaker
        counts.append(min(left, length, _TURN_TOKENS if matters else _PASSED_OVER_TOKENS))
        left -= counts[-1]
    return counts[::-1]


def _is_personal(reply: str) -> bool:
    return any(not _SERVING.match(reply, own.start()) for own in _FIRST_PERSON.finditer(reply))


def _aside(text: str, opening: str) -> int:
    """Where the speaker's own line starts, after a long text with no "I" in it; or the end."""
    start = text.rstrip().rfind("\n") + 1
    is_short_after_long = len(text[start:].encode()) <= _WINDOW_BYTES < start
    is_framed = opening.rstrip().endswith((":", "：", ",", "，")) or "```" in text
    first = _FIRST_PERSON.search(text)
    is_own = first and first.start() >= start and not is_framed
    return start if is_short_after_long and is_own else len(text)


def _pieces(text: str) -> Iterator[Span]:
    """Cut between sentences where possible. Blocks of code are left out."""
    start = end = None
    for clause in clauses.split(text):
        if start is not None and end is not None:
            has_ended = text[end - 1] in ".!?。！？" or "\n" in text[end : clause.start]
            limit = _WINDOW_BYTES if has_ended else 1.5 * _WINDOW_BYTES
            if clause.is_code or len(text[start : clause.end].encode()) > limit:
                yield start, end
                start = None
        if not clause.is_code:
            start, end = clause.start if start is None else start, clause.end
    if start is not None and end is not None:
        yield start, end
