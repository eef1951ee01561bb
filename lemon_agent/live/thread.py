"""Follows a live conversation from request to request, so that each message is heard once.

Each message gets an id, and a `follows` that it shares only with other versions of itself. The
memory discards the version that it held, so `follows` repeats only where an edit is certain.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache, partial
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from lemon_agent.core.facts import Change
from lemon_agent.core.messages import Message
from lemon_agent.core.rows import digest
from lemon_agent.live.resent import Resent, last_turn, words

MAX_THREADS = 2_000  # an idle thread that drops out is taken up again at its next request
_QUERY_CHARS, _LOOKUP_PASSAGES = 1_000, 100

_THREADS: WeakKeyDictionary[Any, Callable[[str, str | None], "Thread"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Place:
    """What a server that keeps the history, with lasting ids, knows about a turn.

    Attributes:
        new: How many of the user's last messages belong to the turn.
        after: The same for two turns only if one was sent in place of the other.
    """

    new: int
    after: str


@dataclass(frozen=True)
class Exchange:
    """One request: what to observe now, in order, and how to name the reply when it comes."""

    thread: "Thread"
    unheard: Sequence[Message] = ()
    asked: Message | None = None
    question: str = ""  # what the ids of its replies are made from
    last_id: str | None = None

    def reply(self, text: str, by: str = "") -> Message:
        """`by` tells apart the agents that answer one message side by side."""
        reply = Message("bot", text, conversation_id=self.thread.id)
        if not self.asked:
            return reply
        reply = replace(
            reply,
            id=digest(self.question, words(reply)),
            in_reply_to=self.asked.text,
            follows=self.thread.id and digest(self.last_id, by),
        )
        self.thread.note(reply)
        return reply


class Thread:
    """What has been seen of one conversation: digests, never words.

    With no id it stands for all of a user's unnamed chats, and discards nothing.

    Example:
        ```python
        exchange = Thread.of(memory, "ana", "chat-1").exchange(memory, [parse("I keep bees.")])
        for message in (*exchange.unheard, exchange.reply("How many hives?")):
            hear(memory, message, "ana")
        ```
    """

    def __init__(self, user_id: str, conversation_id: str | None) -> None:
        self._user_id, self.id = user_id, conversation_id
        self._lock = Lock()
        self._resent = Resent(is_named=conversation_id is not None)
        self._follows: dict[str | None, str | None] = {}  # of each message that was heard
        self._branch: set[str | None] = set()
        self._withheld: set[str] = set()

    @staticmethod
    def of(memory: Any, user_id: str, conversation_id: str | None) -> "Thread":
        """The one that this process keeps for the conversation."""
        if memory not in _THREADS:
            _THREADS[memory] = lru_cache(MAX_THREADS)(Thread)
        return _THREADS[memory](user_id, conversation_id)

    def exchange(
        self, memory: Any, messages: Sequence[Message], place: Place | None = None
    ) -> Exchange:
        """Read a request. Its new messages are the user's last, whoever has spoken since."""
        if not (turn := last_turn(messages)):
            return Exchange(self)
        with self._lock:
            if place:
                keys = [message.id or "" for message in messages]
                turn, after = range(max(turn.start, turn.stop - place.new), turn.stop), place.after
            else:
                keys, after = self._resent.read(messages, partial(self._lookup, memory))
            ids = [digest(self.id, key, words(m)) for key, m in zip(keys, messages, strict=True)]
            for index in turn if self.id else ():
                self._follows[ids[index]] = digest(keys[index - 1] if index > turn.start else after)
            linked, question = self._linked(messages, ids)
            # A branch that was left has been discarded, and is heard anew if the user returns.
            returned = [m for m in linked[: turn.start] if m.follows and m.id not in self._branch]
            self._branch = {message.id for message in linked}
        unheard = [*returned, *linked[turn.start : turn.stop]]
        last_id = linked[-1].id if turn.stop < len(linked) else question
        return Exchange(self, unheard, linked[turn.stop - 1], question, last_id)

    def note(self, reply: Message) -> None:
        if self.id:
            self._follows[reply.id] = reply.follows
            self._branch.add(reply.id)

    def withhold(self, reply: str) -> None:
        """Keep a reply that was not stored from being quoted with the next message."""
        self._withheld.add(words(Message("bot", reply)))

    def _lookup(self, memory: Any, text: str, since: datetime | None) -> list[bool]:
        query = text[:_QUERY_CHARS]
        return [
            found.text in text
            for found in memory.search(
                query, user_id=self._user_id, k=_LOOKUP_PASSAGES, since=since
            )
            if (found.conversation_id, found.speaker) == (self.id, "user")
        ]

    def _linked(self, messages: Sequence[Message], ids: list[str]) -> tuple[list[Message], str]:
        """A reply is known by its words, and by the place and words of the question before it."""
        linked, question = [], ""
        for previous, message, own_id in zip([None, *messages], messages, ids, strict=False):
            if message.speaker == "user":
                question = digest(self.id, self._follows.get(own_id, own_id), words(message))
            else:
                own_id = digest(question, words(message))
            asked = None
            if previous and previous.speaker != message.speaker:
                asked = None if words(previous) in self._withheld else previous.text
            placed = replace(message, id=own_id, conversation_id=self.id, in_reply_to=asked)
            linked.append(replace(placed, follows=self._follows.get(own_id)))
        return linked, question


def hear(memory: Any, message: Message, user_id: str) -> list[Change]:
    """Observe a message of an `Exchange`, in a memory or a client of one."""
    changes: list[Change] = memory.observe(
        message.text,
        user_id=user_id,
        speaker=message.speaker,
        message_id=message.id,
        in_reply_to=message.in_reply_to,
        conversation_id=message.conversation_id,
        follows=message.follows,
    )
    return changes
