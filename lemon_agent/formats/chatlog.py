"""Reads a chat log in two passes: one checks all of it, and one hands out its messages."""

import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from lemon_agent.core.arguments import Id, Metadata, Text, check, storable
from lemon_agent.core.messages import Message
from lemon_agent.core.rows import digest
from lemon_agent.errors import FileError
from lemon_agent.formats import archive
from lemon_agent.formats.chain import as_written, next_id
from lemon_agent.formats.fields import Fields
from lemon_agent.formats.jsonfile import Item, StrPath, read_items
from lemon_agent.formats.layouts import Conversation, blaming, find_conversations, placed
from lemon_agent.formats.message import parse, speaker_of
from lemon_agent.formats.speakers import Speakers
from lemon_agent.formats.spool import Spool

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Checked:
    """A conversation in the spool."""

    number: int
    id: str
    began: datetime | None
    places: range


class ChatLog:
    """The messages of a log, all of them checked before the first is handed out.

    Args:
        source: A path, or what such a file holds, or LangChain's messages.
        user_id: Who it is read for. In a group's log, the speaker of that name is the user.
        name: What the log calls the user, if not by their id.

    Attributes:
        left_out: What was too large to read, with its place. Each is also logged as a warning.

    Example:
        ```python
        log = ChatLog("conversations.json", user_id="ana")
        print(len(log), "messages;", sum(m.speaker == "user" for m in log), "are the user's")
        ```
    """

    def __init__(
        self, source: StrPath | Iterable[Any], user_id: str | None = None, name: str | None = None
    ) -> None:
        self.left_out: list[str] = []
        self._spool = Spool()
        self._conversations: list[_Checked] = []
        self._openings: Counter[str] = Counter()
        self._speakers = Speakers(user_id, name)

        path = source if isinstance(source, str | os.PathLike) else None
        try:
            for number, conversation in enumerate(find_conversations(_items(source)), 1):
                self._check(number, conversation)
        except sqlite3.Error as error:
            raise FileError(f"cannot hold the log in a temporary file: {error}") from error
        if path and not len(self):
            raise FileError(next(iter(self.left_out), f"{path}: holds no messages"))
        try:
            self._speakers.choose()
        except ValueError as error:
            raise FileError(f"{path}: {error}") if path else error from None
        # Exports list the newest first, but a correction must be heard after what it corrects.
        if all(conversation.began for conversation in self._conversations):
            self._conversations.sort(key=lambda conversation: conversation.began or 0)
        for note in self.left_out:
            logger.warning("left out: %s", note)

    @classmethod
    def of(cls, source: StrPath | Iterable[Any], user_id: str, name: str | None) -> "ChatLog":
        """From the arguments of `ingest`, whose `source` may be a log already."""
        check(Id, "user_id", user_id)
        check(Id | None, "name", name)
        return source if isinstance(source, ChatLog) else cls(source, user_id, name)

    def __len__(self) -> int:
        return self._spool.count

    def __iter__(self) -> Iterator[Message]:
        for conversation in self._conversations:
            yield from self._messages(conversation)

    def conversations(self) -> list[list[Message]]:
        return [list(self._messages(conversation)) for conversation in self._conversations]

    def _check(self, number: int, conversation: Conversation) -> None:
        header, start = Fields(conversation.header.value), len(self)
        chain = opening = ""
        began = header_time = None
        are_positions = False
        for position, item in enumerate(conversation.messages, 1):
            count = f"message {position}"
            if item.file or number > 1:
                count = f"conversation {number}, {count}"
            with blaming(item, count):
                message, fields = _parsed(item.value)
                written = as_written(fields.folded.get("content"))
                if not written.strip():
                    written = message.text if message else ""
                if not (written and (speaker := speaker_of(fields.folded))):
                    continue
                at, own_id = fields.time(), fields.message_id()
                if not chain:
                    header_time = None if at else header.time()
                    are_positions = own_id in ("0", "1", "2")
                chain = next_id(chain, speaker, written, at or header_time)
                began = began or at
                # A log's own ids stand, unless they are reused or only count from the start.
                if not own_id or are_positions or not self._spool.claim(own_id, digest(written)):
                    own_id = chain
                if not message:  # mere reasoning, which still counts towards the later ids
                    continue
                opening = opening or (chain if speaker == "user" else "")
                message = replace(message, id=own_id, at=at)
                if kept := self._described(message, fields, header, partial(placed, item, count)):
                    self._spool.add(kept)
                    if speaker == "user":
                        self._speakers.note(kept.name, number)

        if places := range(start, len(self)):
            with blaming(conversation.header, f"conversation {number}"):
                own_id = header.conversation_id(on_header=True)
                id_ = check(Id, "id", own_id) if own_id else self._derived_id(opening or chain)
            self._conversations.append(_Checked(number, id_, began or header_time, places))

    def _described(
        self, message: Message, fields: Fields, header: Fields, report: Callable[[str], str]
    ) -> Message | None:
        """With its name, conversation and metadata. None if it is too long to keep."""

        def within_limits(kind: Any, key: str, value: object) -> Any:
            try:
                return check(kind, key, value)
            except (ValueError, TypeError) as error:
                self.left_out.append(report(str(error)))
                return None

        if not (text := within_limits(Text, "content", message.text)):
            return None
        name, own_id = fields.name(message.speaker), fields.conversation_id()
        metadata = header.metadata() | fields.metadata()
        return replace(
            message,
            text=text,
            name=name and check(Id, "name", storable(name)),
            conversation_id=own_id and check(Id, "conversation_id", own_id),
            metadata=(metadata and within_limits(Metadata, "metadata", metadata)) or {},
        )

    def _derived_id(self, opening: str) -> str:
        """The same once the conversation has grown, and apart from others that open alike."""
        self._openings[opening] += 1
        return digest("conversation", opening, self._openings[opening])

    def _messages(self, conversation: _Checked) -> Iterator[Message]:
        at, previous = conversation.began, None
        for message in self._spool.read(conversation.places):
            at = message.at or at
            conversation_id = message.conversation_id or conversation.id
            asked = None
            if previous and previous.conversation_id == conversation_id:
                asked = previous.text if previous.speaker != message.speaker else None
            previous = replace(message, at=at, conversation_id=conversation_id, in_reply_to=asked)
            yield self._speakers.mark(previous, conversation.number)


def conversations(log: StrPath | Iterable[Any]) -> list[list[Message]]:
    """A whole log in memory, with no speaker singled out as the user."""
    return ChatLog(log).conversations()


def _items(source: StrPath | Iterable[Any]) -> Iterable[Item]:
    if isinstance(source, str | os.PathLike):
        return read_items(source, zipped="conversations*.json")
    return [Item(source)] if isinstance(source, Mapping) else map(Item, source)


def _parsed(raw: Any) -> tuple[Message | None, Fields]:
    if isinstance(raw, str):
        raise TypeError("expected a message with role and content, not bare text")
    if not isinstance(raw, Mapping):
        known = {key: getattr(raw, key, None) for key in ("content", "id", "name")}
        return parse(raw), Fields({"role": speaker_of(raw) or "system", **known})
    if raw.get("type") == archive.TYPE or ("memory" in raw and "role" not in raw):
        raise ValueError("this is an exported memory, not a chat log; use import or load")
    fields = Fields(raw)
    return parse(fields.folded), fields
