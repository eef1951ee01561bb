"""What a store holds: facts, passages and a receipt for each message."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from lemon_agent.core.facts import NEVER, Fact, Result, Span, Speaker, unpunctuated, wording
from lemon_agent.core.messages import Passage

Array = NDArray[Any]
Kind = Literal["fact", "passage", "receipt"]

NO_VECTOR: Array = np.zeros(0, np.float32)


def digest(*parts: str | int | None) -> str:
    """An id that is the same in every process. Stores hold these, so it must never change."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def conversation_key(user_id: str, conversation_id: str) -> str:
    return digest(user_id, "conversation", conversation_id)


def unowned_fact(text: str, speaker: Speaker = "user") -> Fact:
    """For scoring text that is in no store."""
    return Fact(id="", text=text, user_id="", speaker=speaker, agent_id="", said_at=NEVER)


@dataclass(frozen=True)
class Owner:
    """Whose memory: the user's, which all agents share, or one agent's own with that user."""

    user_id: str
    speaker: Speaker
    agent_id: str

    @classmethod
    def of(cls, said: Fact | Passage) -> Self:
        return cls(said.user_id, said.speaker, said.agent_id)

    @property
    def side(self) -> str | None:
        """Which of the user's memories this is: an agent's, or None for the user's own."""
        return self.agent_id if self.speaker == "bot" else None

    def key(self, *parts: str | int) -> str:
        return digest(self.user_id, self.side, *parts)

    def receipt_id(self, message_id: str) -> str:
        return self.key("receipt", message_id)


class _Words:
    """A row with text, and the backbone's vector for it."""

    vector: Array

    @property
    def said(self) -> Fact | Passage:
        raise NotImplementedError

    @property
    def id(self) -> str:
        return self.said.id

    @property
    def user_id(self) -> str:
        return self.said.user_id

    @property
    def side(self) -> str | None:
        return Owner.of(self.said).side

    @cached_property
    def receipt_id(self) -> str | None:
        """Of the message that it came from."""
        return self.said.message_id and Owner.of(self.said).receipt_id(self.said.message_id)


@dataclass(frozen=True, eq=False)
class FactRow(_Words):
    """
    Attributes:
        replaced_by: In history, the id of its successor.
        merged: Its successor says the same thing.
        span: Where it stands in its message.
        corrected: Its text was edited, so the words in that span are no longer true.
    """

    kind: ClassVar[Kind] = "fact"
    number: ClassVar[int] = 0

    fact: Fact
    vector: Array = field(default_factory=lambda: NO_VECTOR)
    replaced_by: str | None = None
    merged: bool = False
    span: Span | None = None
    corrected: bool = False

    @property
    def said(self) -> Fact:
        return self.fact

    @property
    def wording(self) -> str:
        return wording(self.fact)

    def edited(self, **changes: Any) -> Self:
        return replace(self, fact=replace(self.fact, **changes))

    def to_json(self) -> dict[str, Any]:
        links = {
            name: getattr(self, name) for name in ("replaced_by", "merged", "span", "corrected")
        }
        return {"type": self.kind, **self.fact.to_json(), **links}


@dataclass(frozen=True, eq=False)
class PassageRow(_Words):
    """It begins at `start` in its message, and has the `number` of that message's receipt."""

    kind: ClassVar[Kind] = "passage"

    passage: Passage
    vector: Array = field(default_factory=lambda: NO_VECTOR)
    start: int = 0
    number: int = 0

    @property
    def said(self) -> Passage:
        return self.passage

    @property
    def wording(self) -> str:
        return unpunctuated(self.passage.text)

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.passage.text)

    def part(self, span: Span) -> Self:
        """The characters of the message in `span`, as a passage of their own."""
        text = self.passage.text[span[0] - self.start : span[1] - self.start]
        passage = replace(self.passage, id=digest(self.receipt_id, *span), text=text)
        return replace(self, passage=passage, vector=NO_VECTOR, start=span[0])

    def to_json(self) -> dict[str, Any]:
        values = self.passage.to_json()
        del values["in_reply_to"], values["outdated"], values["score"]  # those are for a recall
        return {"type": self.kind, **values, "start": self.start}


@dataclass(frozen=True)
class Receipt(Result):
    """Proof that a message was heard, and its place. It holds no text, and outlives forgetting.

    Attributes:
        conversation: A digest of the conversation's id.
        slot: A digest that all versions of one message share.
        fingerprint: Tells other words under the same id, and is too short to be reversed.
        withheld: Its words are not to be kept, so neither is the reply.
        in_play: It left a role-play on.
        number: Rises with each message of the user's, by one and one for each passage.
    """

    kind: ClassVar[Kind] = "receipt"

    id: str
    user_id: str
    speaker: Speaker = "user"
    said_at: datetime = NEVER
    conversation: str | None = None
    slot: str | None = None
    fingerprint: str | None = None
    withheld: bool = False
    in_play: bool = False
    number: int = 0

    def to_json(self) -> dict[str, Any]:
        values = super().to_json()
        del values["number"]
        return {"type": self.kind, **values}


Said = FactRow | PassageRow
Row = Said | Receipt

_FACT, _PASSAGE, _RECEIPT = TypeAdapter(Fact), TypeAdapter(Passage), TypeAdapter(Receipt)


def from_json(values: Mapping[str, Any], vector: Array = NO_VECTOR, number: int = 0) -> Row:
    """The inverse of a row's `to_json`."""
    if values["type"] == "receipt":
        return _RECEIPT.validate_python({**values, "number": number})
    if values["type"] == "passage":
        return PassageRow(_PASSAGE.validate_python(values), vector, values["start"], number)
    span = tuple(values["span"]) if values.get("span") else None
    replaced_by, merged = values.get("replaced_by") or None, bool(values.get("merged"))
    return FactRow(
        _FACT.validate_python(values),
        vector,
        replaced_by,
        merged,
        span,
        bool(values.get("corrected")),
    )


class Relation(IntEnum):
    """What a later statement does to an earlier one. The values index the reviser's outputs."""

    INDEPENDENT = 0
    SAME = 1
    SAYS_LESS = 2
    SAYS_MORE = 3
    REPLACES = 4
