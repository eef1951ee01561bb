"""Facts, and what a write does to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

Speaker = Literal["user", "bot"]
Action = Literal["added", "refreshed", "replaced", "archived", "forgotten"]
Topic = Literal[
    "name",
    "home",
    "work",
    "study",
    "partner",
    "family",
    "pets",
    "health",
    "diet",
    "likes",
    "belongings",
    "plans",
    "instructions",
    "other",
]
Span = tuple[int, int]  # of characters in a message

# The one kind of fact that is too dangerous to leave to a model's guess.
ALLERGY = re.compile(r"al+[eé]rg|anaphyla|intoleran|co?eliac|过敏|アレルギー|알레르기", re.I)

NEVER = datetime.min.replace(tzinfo=UTC)  # before anything that was said

_SCALARS = {str, bool, int, float, type(None)}


class Result:
    """What the memory gives back."""

    def to_json(self) -> dict[str, Any]:
        """The fields as `json.dumps` takes them, with times in ISO 8601."""
        return {k: v if type(v) in _SCALARS else _plain(v) for k, v in vars(self).items()}


def _plain(value: object) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.to_json() if isinstance(value, Result) else value


@dataclass(frozen=True, kw_only=True)
class Fact(Result):
    """Something a speaker said about themselves, in their own words.

    Attributes:
        said_at: When these very words were said, with the speaker's UTC offset.
        confirmed_at: When it was last said, in any words.
        expires_at: When it stops being true by itself.
        replaced_at: When it went to history.
        dated: False if its log had no dates. `said_at` is then when the log was read.
        subject: The words that name whom it is about, if that is not the speaker.
        in_reply_to: The question or heading without which it means nothing.
        standing: It applies whatever the context, as an instruction does.
    """

    id: str
    text: str
    user_id: str
    speaker: Speaker
    agent_id: str
    said_at: datetime
    confirmed_at: datetime = NEVER
    expires_at: datetime | None = None
    replaced_at: datetime | None = None
    dated: bool = True
    subject: str | None = None
    topic: Topic = "other"
    message_id: str | None = None
    conversation_id: str | None = None
    metadata: Mapping[str, str | bool | int | float] = field(default_factory=dict, hash=False)
    in_reply_to: str | None = None
    pinned: bool = False
    standing: bool = False

    def __post_init__(self) -> None:
        if self.confirmed_at == NEVER:
            object.__setattr__(self, "confirmed_at", self.said_at)

    def has_expired(self, at: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= at


@dataclass(frozen=True, kw_only=True)
class ScoredFact(Fact):
    """A recalled fact, with how well it fits the context, from 0 to 1."""

    score: float


@dataclass(frozen=True)
class Change(Result):
    """What one write did. `previous` holds the facts it replaced, or the one it refreshed."""

    action: Action
    fact: Fact
    previous: tuple[Fact, ...] = ()


@dataclass(frozen=True)
class Statement:
    """Words picked from a message, not yet weighed against what is known."""

    text: str
    in_reply_to: str | None = None
    standing: bool = False
    span: Span | None = None
    subject: str | None = None
    topic: Topic = "other"
    expires_at: datetime | None = None


def authority(fact: Fact) -> tuple[bool, datetime]:
    """Of two facts that disagree the greater wins: the later, and any dated over an undated one."""
    return fact.dated, fact.confirmed_at


def unpunctuated(text: str) -> str:
    """Final punctuation says nothing about a fact, yet a model would learn to lean on it."""
    return text.rstrip(".!。！~～… \n") or text


def wording(fact: Fact | Statement) -> str:
    """What the models read: "he is six" needs its subject, and a bare answer its question."""
    words = f"{fact.in_reply_to} {fact.text}" if fact.in_reply_to else fact.text
    is_unnamed = fact.subject and fact.subject.casefold() not in words.casefold()
    return unpunctuated(f"{fact.subject}: {words}" if is_unnamed else words)


def plain_wording(fact: Fact | Statement) -> str:
    """Equal for statements about one person that differ in case and spacing alone."""
    return " ".join(wording(fact).casefold().split())
