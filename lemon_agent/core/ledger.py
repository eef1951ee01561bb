"""One user's rows in memory: all their facts, and the latest part of their transcript."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from lemon_agent.core.rows import FactRow, Kind, Owner, PassageRow, Receipt, Row
from lemon_agent.core.shelf import Shelf
from lemon_agent.core.transcript import Transcript
from lemon_agent.errors import NotFoundError


class Backlog(Protocol):
    """Where the part of a long transcript lies that is not in memory."""

    def get(self, ids: Sequence[str]) -> list[Row]: ...

    def rows(self, user_id: str, kind: Kind, *, below: int) -> Iterator[Row]: ...


class Ledger:
    """Edits collect in `written` and `removed`, for the store to commit as one.

    Attributes:
        count: The number that the next message gets.
        floor: Messages with a lower number are in the backlog alone.
        erases: Words were taken out, so the commit must leave them in no file.
    """

    def __init__(self, user_id: str, backlog: Backlog | None = None) -> None:
        self.user_id, self._backlog = user_id, backlog
        self.facts: dict[str, FactRow] = {}
        self.transcript = Transcript()
        self.count = self.floor = 0
        self.written: dict[str, Row] = {}
        self.removed: dict[str, Row] = {}
        self.erases = False
        self._shelves: defaultdict[str | None, Shelf[FactRow]] = defaultdict(Shelf)
        self._by_message: defaultdict[str | None, set[str]] = defaultdict(set)
        self._by_successor: defaultdict[str | None, dict[str, FactRow]] = defaultdict(dict)

    def __len__(self) -> int:
        return len(self.facts) + len(self.transcript.passages) + len(self.transcript.receipts)

    def fact(self, fact_id: str) -> FactRow:
        if fact_id not in self.facts:
            raise NotFoundError(f"this user has no stored fact with id {fact_id!r}")
        return self.facts[fact_id]

    def shelf(self, owner: Owner) -> Shelf[FactRow]:
        """The facts that are not replaced, to search."""
        return self._shelves[owner.side]

    def facts_from(self, receipt_id: str | None) -> list[FactRow]:
        return [self.facts[id_] for id_ in sorted(self._by_message.get(receipt_id, ()))]

    def replaced_by(self, fact_id: str) -> list[FactRow]:
        return list(self._by_successor.get(fact_id, {}).values())

    def find(self, row_id: str) -> Any:
        """The row, or None."""
        for held in (self.facts, self.transcript.receipts, self.transcript.passages, self.written):
            if row_id in held:
                return held[row_id]
        if self._backlog and self.floor and row_id not in self.removed:
            return next(iter(self._backlog.get([row_id])), None)
        return None

    def receipts(self) -> Iterator[Receipt]:
        yield from self.older("receipt")
        yield from list(self.transcript.receipts.values())

    def passages(self) -> Iterator[PassageRow]:
        yield from self.older("passage")
        yield from list(self.transcript.passages.values())

    def older(self, kind: Kind) -> Iterator[Any]:
        """The backlog's rows, as edited so far."""
        if self._backlog and self.floor:
            edited = [r for r in self.written.values() if r.kind == kind and r.number < self.floor]
            for row in self._backlog.rows(self.user_id, kind, below=self.floor):
                if row.id not in self.written and row.id not in self.removed:
                    yield row
            yield from edited

    def append(self, receipt: Receipt, passages: Sequence[PassageRow] = ()) -> None:
        """Add a message at the end of the transcript."""
        for passage in passages:
            self.put(replace(passage, number=self.count))
        self.put(replace(receipt, number=self.count))
        self.count += 1 + len(passages)

    def put(self, row: Row) -> None:
        self.hold([row])
        self.written[row.id] = row
        self.removed.pop(row.id, None)

    def remove(self, row: Row) -> None:
        if isinstance(row, FactRow):
            self._unshelve(self.facts.pop(row.id))
        else:
            self.transcript.discard(row.id)
        self.written.pop(row.id, None)
        self.removed[row.id], self.erases = row, True

    def hold(self, rows: Iterable[Row]) -> None:
        """Take in rows that are stored already."""
        for row in rows:
            if isinstance(row, FactRow):
                if row.id in self.facts:
                    self._unshelve(self.facts[row.id])
                self.facts[row.id] = row
                if row.receipt_id:
                    self._by_message[row.receipt_id].add(row.id)
                if row.replaced_by:
                    self._by_successor[row.replaced_by][row.id] = row
                else:
                    self._shelves[row.side].add(row)
            elif row.number >= self.floor:
                self.transcript.add(row)

    def raise_floor(self, floor: int) -> None:
        if floor > self.floor:
            self.floor = floor
            for held in (self.transcript.receipts, self.transcript.passages):
                for row_id in [row.id for row in held.values() if row.number < floor]:
                    self.transcript.discard(row_id)

    def mark_committed(self) -> None:
        self.written, self.removed, self.erases = {}, {}, False

    def _unshelve(self, row: FactRow) -> None:
        self._by_message[row.receipt_id].discard(row.id)
        if row.replaced_by:
            del self._by_successor[row.replaced_by][row.id]
        else:
            self._shelves[row.side].remove(row)
