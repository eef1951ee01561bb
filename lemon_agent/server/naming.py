"""Ids for the messages of a chat request, which have none, so that each is heard once."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lemon_agent.core.messages import Message
from lemon_agent.core.rows import digest
from lemon_agent.live.resent import last_turn, words
from lemon_agent.live.thread import Thread

RETRY_SECONDS = 600


class _Opening(NamedTuple):
    words: str
    salt: str
    sent_at: float


_latest: WeakKeyDictionary[Thread, _Opening] = WeakKeyDictionary()


def named(said: Sequence[Message], thread: Thread) -> list[Message]:
    """A message is known by the history up to it, on whichever server it arrives.

    An opening has no history, and people do open a new chat with the words of an old one. So it
    counts as sent again only if it is also the thread's latest opening, and a recent one.
    """
    ids = list(accumulate(map(words, said), digest))
    if said and not any(message.speaker == "user" for message in said[: last_turn(said).start]):
        new, old = _Opening(ids[-1], uuid.uuid4().hex, time.monotonic()), _latest.get(thread)
        if old and old.words == new.words and new.sent_at - old.sent_at < RETRY_SECONDS:
            new = old
        _latest[thread] = new
        ids = [digest(new.salt, id_) for id_ in ids]
    return [replace(message, id=id_) for message, id_ in zip(said, ids, strict=True)]
