"""What a quote needs beside it: the words it leans on, those around it, and what came of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from heapq import nlargest
from itertools import pairwise, takewhile
from typing import Any

from lemon_agent.core import revision
from lemon_agent.core.facts import Fact, ScoredFact
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.messages import Passage
from lemon_agent.core.rows import FactRow, PassageRow, Said, digest
from lemon_agent.core.transcript import overlap
from lemon_agent.read.selection import Hit
from lemon_agent.write.clauses import MAX_QUESTION_CHARS, length

_EXCERPTS, _MESSAGES = 15, 4
_MOST_ROOM = 0.75  # for one message
_STEPS = 0.4, 0.7, 1  # by which an excerpt grows, since the longest may not fit
_BARE_LENGTH = 40
_LEANING = re.compile(
    r"\W*(?:(?:and|but|so|yes|yeah|no|oh|well)\W+)?(?:s?he|they|his|her|their)\b|\W*[他她它]", re.I
)
_POINTING = re.compile(r"\b(?:it|its|that|this|them|there|one|those|him|her)\b|[这那它他她]", re.I)


def facts_in(ledger: Ledger, row: PassageRow) -> list[FactRow]:
    facts = ledger.facts_from(row.receipt_id)
    return facts and [f for f in facts if f.span and overlap(f.span, row.span)]


def is_stale(ledger: Ledger, row: FactRow) -> bool:
    """Whether the words in its span have been replaced or corrected."""
    return row.corrected or bool(revision.spokesman(ledger, row).fact.replaced_at)


@dataclass(frozen=True)
class Surroundings:
    """It gives only what `may_show` allows."""

    ledger: Ledger
    at: datetime
    may_show: Callable[[Fact | Passage], bool]
    _outdated: dict[PassageRow, bool] = field(default_factory=dict)
    _given: dict[str, Said] = field(default_factory=dict)

    def scored(self, row: Said, score: float) -> ScoredFact | Passage:
        if isinstance(row, PassageRow):
            return self.passage(row, score)
        self._given[row.id] = row
        # A fact of the `bot_persona` has no user of its own.
        fields: dict[str, Any] = vars(row.fact) | {"user_id": self.ledger.user_id}
        return ScoredFact(**fields, score=score)

    def passage(self, row: PassageRow, score: float, **changes: Any) -> Passage:
        leaned_on = self._leaned_on(row)
        notes: dict[str, Any] = {
            "score": score,
            "outdated": self._is_outdated(row),
            "in_reply_to": leaned_on.passage.text[-MAX_QUESTION_CHARS:] if leaned_on else None,
        }
        passage = Passage(**vars(row.passage) | notes | changes)  # twice as fast as `replace`
        self._given[passage.id] = row
        return passage

    def order(self) -> list[str]:
        """The ids of all that it has given, as they were heard."""

        def place(row: Said) -> tuple[int, int]:
            receipt = self.ledger.transcript.receipts.get(row.receipt_id or "")
            return receipt.number if receipt else row.number, row.span[0] if row.span else 0

        return sorted(self._given, key=lambda id_: place(self._given[id_]))

    def excerpts(self, hits: Sequence[Hit], more: Sequence[Hit], room: int) -> list[Passage]:
        """The whole sentences of the best, and around the very best, more of their messages.

        What was asked for is often in the right message, and some way from the words that match.
        """
        wanted: list[tuple[Said, float]] = [
            (row, 0.0) for row, _ in hits[:_EXCERPTS] if isinstance(row, FactRow)
        ]
        for row, share in _shares([*hits, *more]):
            message = self.ledger.transcript.message(row.receipt_id)
            sizes = {min(step * share * room, message[-1].span[1]) for step in _STEPS if message}
            wanted += [(row, size) for size in sorted(sizes)]
        wanted += [(row, 0.0) for row, _ in more[:_EXCERPTS] if isinstance(row, FactRow)]
        runs = dict.fromkeys(self._run(row, size) for row, size in wanted)
        given = {(row,) for row, _ in hits}
        return [self._joined(run) for run in runs if run and run not in given]

    def successors(self, row: Said) -> Iterator[Fact]:
        """What is true now, of the matters on which a passage is out of date."""
        if not (isinstance(row, PassageRow) and self._is_outdated(row)):
            return
        for latest in facts_in(self.ledger, row):
            if is_stale(self.ledger, latest):
                seen = {latest.id}
                while latest.replaced_by in self.ledger.facts and latest.replaced_by not in seen:
                    seen.add((latest := self.ledger.facts[latest.replaced_by]).id)
                if not latest.replaced_by and self.may_show(latest.fact):
                    yield latest.fact

    def _run(self, row: Said, size: float) -> tuple[PassageRow, ...]:
        """Its sentences, and those to either side in its message for up to `size` characters."""
        message, span = self.ledger.transcript.message(row.receipt_id), row.span
        own = [n for n, piece in enumerate(message) if span and overlap(piece.span, span)]
        if not own or not all(self._may_join(message[n], message[own[0]]) for n in own):
            return ()
        if not size or len(own) == len(message):
            return tuple(message[own[0] : own[-1] + 1])
        first, last = message[own[0]], message[own[-1]]
        spare = max(0, size - (last.span[1] - first.start))
        # What one side cannot use goes to the other.
        ahead = min(message[-1].span[1] - last.span[1], max(spare / 2, spare - first.start))
        start, end = first.start - (spare - ahead), last.span[1] + ahead

        def joins(piece: PassageRow) -> bool:
            return start <= piece.start and piece.span[1] <= end and self._may_join(piece, first)

        before = [*takewhile(joins, reversed(message[: own[0]]))]
        return *reversed(before), *takewhile(joins, message[own[0] :])

    def _joined(self, run: Sequence[PassageRow]) -> Passage:
        if len(run) == 1:
            return self.passage(run[0], 0)
        rest = (_gap(two.start - one.span[1]) + two.passage.text for one, two in pairwise(run))
        text = "".join([run[0].passage.text, *rest])
        return self.passage(run[0], 0, id=digest(run[0].id, run[-1].id), text=text)

    def _may_join(self, row: PassageRow, other: PassageRow) -> bool:
        is_alike = row.passage.voice == other.passage.voice
        return is_alike and self.may_show(row.passage) and not self._is_outdated(row)

    def _is_outdated(self, row: PassageRow) -> bool:
        if row not in self._outdated:
            self._outdated[row] = any(
                is_stale(self.ledger, source)
                or revision.spokesman(self.ledger, source).fact.has_expired(self.at)
                for source in facts_in(self.ledger, row)
            )
        return self._outdated[row]

    def _leaned_on(self, row: PassageRow) -> PassageRow | None:
        """The question before a bare answer, or the sentence before a pronoun."""
        text = row.passage.text
        is_bare = length(text) < _BARE_LENGTH
        leans = bool(_LEANING.match(text) or (is_bare and _POINTING.search(text)))
        if not (is_bare or leans):
            return None
        transcript = self.ledger.transcript
        earlier = [p for p in transcript.message(row.receipt_id) if p.start < row.start][-1:]
        if not earlier and (receipt := transcript.receipts.get(row.receipt_id or "")):
            before = next(transcript.before(receipt), None)
            message = transcript.message(before.id) if before else []
            asked = [p for p in message[-3:] if p.passage.text.endswith(("?", "？"))]
            is_assistants = receipt.speaker == "bot" and not row.passage.name  # so it was asked for
            earlier, leans = (asked or message)[-1:], leans or bool(asked) or is_assistants
        shown = (p for p in earlier if self.may_show(p.passage) and not self._is_outdated(p))
        return next(shown, None) if leans else None


def _shares(hits: Sequence[Hit]) -> list[tuple[Said, float]]:
    """The best row of each of the best messages, and its part of the room by their rows' scores."""
    weights: defaultdict[Said, float] = defaultdict(float)
    firsts: dict[str | None, Said] = {}
    for row, score in hits:
        weights[firsts.setdefault(row.receipt_id, row)] += score**2
    total = sum(weights.values()) or 1
    best = nlargest(_MESSAGES, weights, key=weights.__getitem__)
    return [(row, min(_MOST_ROOM, 2 * weights[row] / total)) for row in best]


def _gap(characters: int) -> str:
    return "" if characters <= 0 else " " if characters <= 6 else " … "
