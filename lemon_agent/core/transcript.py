"""One user's latest messages, in the order in which they were heard."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import dropwhile, islice, pairwise, takewhile
from operator import attrgetter

from lemon_agent.core.facts import Span
from lemon_agent.core.rows import PassageRow, Receipt
from lemon_agent.core.shelf import Shelf
from lemon_agent.settings import CONTEXT_MESSAGES

# Without a conversation's id, a silence this long starts a new one.
MAX_SILENCE = timedelta(hours=3)
_PLAY_PAUSE = timedelta(days=1)  # people leave a role-play without a word
_MIN_REMAINDER_BYTES = 8
_TURNS_ANSWERED = 8  # the furthest that a reply is taken to reach back

_place, _start = attrgetter("number", "id"), attrgetter("start")


class Transcript:
    def __init__(self) -> None:
        self.receipts: dict[str, Receipt] = {}
        self.passages: dict[str, PassageRow] = {}
        self.shelves: defaultdict[str | None, Shelf[PassageRow]] = defaultdict(Shelf)  # by side
        self._slots: dict[str, str] = {}
        self._messages: dict[str | None, list[PassageRow]] = {}
        self._conversations: defaultdict[str | None, list[Receipt]] = defaultdict(list)

    def add(self, row: PassageRow | Receipt) -> None:
        self.discard(row.id)
        if isinstance(row, Receipt):
            self.receipts[row.id] = row
            insort(self._conversations[row.conversation], row, key=_place)
            if row.slot:
                self._slots[row.slot] = row.id
        else:
            self.passages[row.id] = row
            insort(self._messages.setdefault(row.receipt_id, []), row, key=_start)
            if row.vector.size:
                self.shelves[row.side].add(row)

    def discard(self, row_id: str) -> None:
        if receipt := self.receipts.pop(row_id, None):
            turns = self._conversations[receipt.conversation]
            del turns[bisect_left(turns, _place(receipt), key=_place)]
            self._slots.pop(receipt.slot or "", None)
        elif row := self.passages.pop(row_id, None):
            self._messages[row.receipt_id].remove(row)
            if not self._messages[row.receipt_id]:
                del self._messages[row.receipt_id]
            if row.vector.size:
                self.shelves[row.side].remove(row)

    def message(self, receipt_id: str | None) -> list[PassageRow]:
        return self._messages.get(receipt_id, [])

    def before(self, receipt: Receipt) -> Iterator[Receipt]:
        """The earlier turns of its conversation, latest first."""
        turns = self._conversations.get(receipt.conversation, [])
        is_heard = receipt.id in self.receipts
        end = bisect_left(turns, _place(receipt), key=_place) if is_heard else len(turns)
        for place in reversed(range(end)):
            if not _adjoin(turns[place], receipt):
                return
            yield (receipt := turns[place])

    def context(self, receipt: Receipt) -> list[Receipt]:
        """The turns that a message is read after, oldest first."""
        before = self.before((self.superseded_by(receipt) or [receipt])[0])
        turns = list(islice(before, CONTEXT_MESSAGES))[::-1]
        has_left = turns and turns[-1].in_play and receipt.said_at - turns[-1].said_at > _PLAY_PAUSE
        return [] if has_left else turns

    def answers_withheld(self, reply: Receipt) -> bool:
        """Whether a bot's message follows words that are not to be kept, and so may repeat them."""
        before = islice(self.before((self.superseded_by(reply) or [reply])[0]), _TURNS_ANSWERED)
        asked = takewhile(_is_users, dropwhile(lambda turn: not _is_users(turn), before))
        return not _is_users(reply) and any(turn.withheld for turn in asked)

    def superseded_by(self, receipt: Receipt) -> list[Receipt]:
        """Another version of this message, and all that came after it."""
        if (rival_id := self._slots.get(receipt.slot or "", receipt.id)) == receipt.id:
            return []
        turns = self._conversations[receipt.conversation]
        return turns[bisect_left(turns, _place(self.receipts[rival_id]), key=_place) :]


def next_turns(receipts: Iterable[Receipt]) -> dict[str, Receipt]:
    """From a receipt's id to the message that came next in its conversation."""
    ordered = sorted(receipts, key=lambda receipt: (receipt.conversation or "", receipt.number))
    return {one.id: other for one, other in pairwise(ordered) if _adjoin(one, other)}


def _is_users(turn: Receipt) -> bool:
    return turn.speaker == "user"


def _adjoin(one: Receipt, other: Receipt) -> bool:
    if one.conversation or other.conversation:
        return one.conversation == other.conversation
    return abs(other.said_at - one.said_at) <= MAX_SILENCE


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def without(row: PassageRow, cuts: Iterable[Span]) -> list[PassageRow]:
    """What is left of a passage. A piece too short to say anything, such as "and", is not."""
    if not (inside := sorted(cut for cut in cuts if overlap(cut, row.span))):
        return [row]
    pieces, (start, last) = [], row.span
    for cut_start, cut_end in [*inside, (last, last)]:
        text = row.passage.text[start - row.start : max(start, cut_start) - row.start]
        words = text.lstrip(" \n,;:.!?，；：。！？、").rstrip()
        if len(words.encode()) >= _MIN_REMAINDER_BYTES:
            first = start + text.index(words)
            pieces.append(row.part((first, first + len(words))))
        start = max(start, cut_end)
    return pieces
