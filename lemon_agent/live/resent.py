"""Recognises the messages of a client that keeps the history itself, and sends it again.

Their ids may be new in every request, so a history that is whole is known by its words. In any
other a message is known by its id alone: one that is new each time never passes for an edit.
"""

import uuid
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import accumulate

from lemon_agent.core.arguments import now
from lemon_agent.core.messages import Message
from lemon_agent.core.rows import digest

# For each passage that the user said in the conversation since a time, whether it is in a text.
# Other processes hear the conversation too, and only the store knows what they heard.
Lookup = Callable[[str, datetime | None], list[bool]]

_CLOCK_SKEW = timedelta(minutes=1)


def words(message: Message) -> str:
    return digest(message.speaker, message.text.replace("\r\n", "\n").strip())


def last_turn(messages: Sequence[Message]) -> range:
    """Where the user's last unbroken run of messages stands."""
    stop = max((end for end, m in enumerate(messages, 1) if m.speaker == "user"), default=0)
    start = max((end for end, m in enumerate(messages[:stop], 1) if m.speaker == "bot"), default=0)
    return range(start, stop)


class Resent:
    """Compares each request of a conversation with the one before."""

    def __init__(self, is_named: bool) -> None:
        self._is_named = is_named
        self._said: list[str] = []
        self._asked: list[str] = []  # the user's side alone, since clients tidy up replies
        self._keys: list[str] = []
        self._first_id = self._start = self._salt = ""
        self._is_real = False  # and not examples, sent before each newest message
        self._is_trimmed = False
        self._opened_at = now()

    def read(self, messages: Sequence[Message], lookup: Lookup) -> tuple[list[str], str]:
        """A lasting key for each message, and one for the place at which the last turn starts."""
        # Ids that only count positions are the same for other messages, in every request.
        are_positions = self._is_named and messages[0].id in ("0", "1")
        ids = [uuid.uuid4().hex if are_positions or not m.id else m.id for m in messages]
        turn, said = last_turn(messages), list(map(words, messages))
        mine = [index for index, message in enumerate(messages) if message.speaker == "user"]
        asked = [said[index] for index in mine]
        earlier = asked[: -len(turn)]
        if self._is_again(said, earlier, turn):
            keys = self._keys[: len(said)]
        else:
            if not earlier:
                first_id = ids[mine[0]]
                is_version = first_id == self._first_id or self._is_retry(messages, said, lookup)
                self._open(first_id, is_version)
            elif self._said:
                self._go_on(earlier, ids[mine[0]])
            else:
                self._first_id = ids[mine[0]]
                previous = messages[mine[len(earlier) - 1]].text
                self._is_real = self._is_named and any(lookup(previous, None))
            keys = self._recognised(said, ids, mine[0]) if earlier else ids
            self._said, self._asked, self._keys = said, asked, keys
        return keys, keys[turn.start - 1] if earlier else self._start

    def _is_again(self, said: list[str], earlier: list[str], turn: range) -> bool:
        """Whether this was sent before. An opening by itself may always be a new chat."""
        if self._said[: len(said)] != said or (self._is_named and not self._is_real):
            return False
        return not self._slid(earlier) if earlier else turn.stop < len(said) < len(self._said)

    def _is_retry(self, messages: Sequence[Message], said: list[str], lookup: Lookup) -> bool:
        """Whether the conversation so far is this very opening."""
        if not self._is_named or said != self._said or self._salt:
            return False
        opening = "\n".join(message.text for message in messages)
        found = lookup(opening, self._opened_at - _CLOCK_SKEW)
        return bool(found) and all(found)

    def _open(self, first_id: str, is_version: bool) -> None:
        if not is_version:
            self._salt = first_id if self._said else ""
            self._start, self._opened_at = digest("start", first_id), now()
        self._first_id, self._is_real, self._is_trimmed = first_id, True, False

    def _go_on(self, earlier: list[str], first_id: str) -> None:
        if earlier[: len(self._asked)] == self._asked:
            self._is_real = True
        elif self._slid(earlier) or (earlier[0] != self._asked[0] and first_id != self._first_id):
            self._is_trimmed = True

    def _slid(self, earlier: list[str]) -> bool:
        return self._asked[-len(earlier) :] == earlier

    def _recognised(self, said: list[str], ids: list[str], first: int) -> list[str]:
        if not self._is_named:
            goes_on = said[: len(self._said)] == self._said
            return self._keys + ids[len(self._keys) :] if goes_on else ids
        if self._is_trimmed or not self._is_real:
            return ids
        keys = list(accumulate(said, digest, initial=self._salt))[1:]
        keys[first] = self._first_id
        return keys
