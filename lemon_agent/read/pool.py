"""Several shelves as one run of rows, so that a search is a few operations on arrays."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any

import numpy as np

from lemon_agent.core.facts import Fact
from lemon_agent.core.messages import Passage
from lemon_agent.core.rows import Array, PassageRow, Said
from lemon_agent.core.shelf import Keys, Shelf
from lemon_agent.write import passages

_stored_vector = attrgetter("vector")


@dataclass(frozen=True)
class Scope:
    """Which facts and passages a caller asks about.

    Attributes:
        kept_since: Older passages are past `keep_days`, though they may not be erased yet.
    """

    where: Mapping[str, Any] | None = None
    since: datetime | None = None
    until: datetime | None = None
    kept_since: datetime | None = None

    def __bool__(self) -> bool:
        return bool(self.where or self.since or self.until)

    def holds(self, said: Fact | Passage) -> bool:
        return (
            (self.where or {}).items() <= said.metadata.items()
            and (self.since is None or (said.dated and said.said_at >= self.since))
            and (self.until is None or (said.dated and said.said_at <= self.until))
            and (
                self.kept_since is None or isinstance(said, Fact) or said.said_at >= self.kept_since
            )
        )


class Pool:
    """It is good for as long as its shelves do not change. At least one must hold a row."""

    def __init__(self, shelves: Iterable[Shelf[Any]]) -> None:
        self.shelves = [shelf for shelf in shelves if shelf]
        self._starts = list(accumulate(map(len, self.shelves), initial=0))
        columns = np.concatenate([shelf.matrix(_columns) for shelf in self.shelves]).T
        self.numbers, self.times, self.conversations, self.lengths, self._ends = columns[:5]
        self.is_passage, self.is_bot, self.is_dated = columns[5:].astype(bool)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, place: int) -> Said:
        shelf = bisect_right(self._starts, place) - 1
        return self.shelves[shelf].rows[place - self._starts[shelf]]

    def take(self, places: Array) -> list[Said]:
        """The rows at `places`, which are in order."""
        parts = np.split(places, places.searchsorted(self._starts[1:-1]))
        runs = zip(self.shelves, self._starts, parts, strict=False)
        return [shelf.rows[n] for shelf, start, part in runs for n in (part - start).tolist()]

    def runs(self) -> Iterator[slice]:
        """The places of each shelf."""
        return map(slice, self._starts, self._starts[1:])

    def products(self, vector: Array) -> Array:
        return np.concatenate([shelf.products(_stored_vector, vector) for shelf in self.shelves])

    def find(self, keys: Keys, wanted: Sequence[Hashable]) -> tuple[Array, Array]:
        """Each time that a row has a `wanted` key: which of them it is, and the row's place."""
        indexes = [shelf.index(keys) for shelf in self.shelves]
        found = [index.get(key, ()) for key in wanted for index in indexes]
        runs = np.arange(len(found)).repeat(np.fromiter(map(len, found), np.intp))
        which, shelves = np.divmod(runs, len(indexes))
        places = np.fromiter(chain.from_iterable(found), np.intp, len(runs))
        return which, places + np.take(self._starts, shelves)

    def places(self, keys: Keys, *wanted: Hashable) -> Array:
        return self.find(keys, wanted)[1]

    def passages_of(self, turns: Sequence[str]) -> Array:
        """The places of the passages that these turns are cut into."""
        cut = (turn[start:end] for turn in turns for start, end in passages.split(turn))
        return self.places(_passage_text, *cut)

    def within(self, scope: Scope, at: datetime) -> Array:
        """`Scope.holds` for every row, less the facts that have expired."""
        allowed = self._ends > at.timestamp()
        if scope.since:
            allowed &= self.is_dated & (self.times >= scope.since.timestamp())
        if scope.until:
            allowed &= self.is_dated & (self.times <= scope.until.timestamp())
        if scope.kept_since:
            allowed &= ~self.is_passage | (self.times >= scope.kept_since.timestamp())
        for item in (scope.where or {}).items():
            matching = np.zeros(len(self), bool)
            matching[self.places(_metadata, item)] = True
            matching[self.places(_is_fixed, True)] = True
            allowed &= matching
        return allowed


def _columns(row: Said) -> Any:
    said, is_passage = row.said, isinstance(row, PassageRow)
    expiry = said.expires_at if isinstance(said, Fact) else None
    return (
        row.number,
        said.said_at.timestamp(),
        hash(said.conversation_id) % 2**32,
        len(said.text.encode()),  # in bytes, a Chinese character counts as three letters
        expiry.timestamp() if expiry else np.inf,
        is_passage,
        said.speaker == "bot",
        said.dated,
    )


def _passage_text(row: Said) -> list[str]:
    return [row.passage.text] if isinstance(row, PassageRow) else []


def _metadata(row: Said) -> Iterable[Hashable]:
    return row.said.metadata.items()


def _is_fixed(row: Said) -> list[bool]:
    """The `bot_persona` belongs to no user, and so to every scope."""
    return [] if row.user_id else [True]
