"""Finds what a user means when they correct a fact, withdraw an instruction or ask to forget."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import product

from lemon_agent.core import erasure, revision
from lemon_agent.core.facts import Change, Fact
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.messages import Passage
from lemon_agent.core.rows import FactRow, Owner, PassageRow, Receipt
from lemon_agent.core.shelf import RowT
from lemon_agent.core.transcript import overlap
from lemon_agent.steps import Steps
from lemon_agent.write.kinship import are_related

# In cosine, and chosen on the validation histories.
_SHARED_WORD, _JUST_SAID = 0.3, 0.2
_MIN_WITHDRAWN, _SAME_WORDS = 0.27, 0.5
_SHORTLIST, _MIN_MEANT = 10, 1.05  # the second is the reviser's probability, plus a cosine


@dataclass(frozen=True)
class Requests:
    """Meets them in `ledger`, for a message that follows `turns`."""

    steps: Steps
    ledger: Ledger
    turns: Sequence[Receipt]

    def corrected(self, facts: Sequence[FactRow]) -> tuple[FactRow, FactRow] | None:
        """Which of `facts` sets right which of those just said."""
        pairs = [
            (new, old)
            for new, old in product(facts, self._just_said())
            if not old.replaced_by
            and (new.fact.in_reply_to or are_related(new.fact.topic, old.fact.topic))
        ]
        return max(pairs, key=lambda pair: pair[0].vector @ pair[1].vector, default=None)

    def withdraw(self, words: FactRow) -> list[Change]:
        """The words expire at once. They are kept only so that `history` and `restore` work."""
        said_at, shelf = words.fact.said_at, self.ledger.shelf(Owner.of(words.fact))
        standing = [row for row in shelf.rows if row.fact.standing]
        for row in self._likeliest(words, standing, _MIN_WITHDRAWN)[:1]:
            ended = words.edited(id=revision.free_id(self.ledger, words), expires_at=said_at)
            self.ledger.put(ended)
            withdrawn = revision.retire(self.ledger, row, ended.id, said_at)
            return [Change("replaced", ended.fact, (withdrawn,))]
        return []

    def forget(self, named: FactRow) -> list[Change]:
        gone = self._forget_named(named) if named.fact.text else self._forget_latest()
        return [Change("forgotten", fact) for fact in gone]

    def _forget_latest(self) -> list[Fact]:
        """The user's last message. If it holds no fact, also one typed just before it that does."""
        meant, facts_from = self._own_turns()[:1], self.ledger.facts_from
        if meant and not meant[0].withheld and not facts_from(meant[0].id):
            before = self.turns[: self.turns.index(meant[0])][-1:]
            meant += [turn for turn in before if turn.speaker == "user" and facts_from(turn.id)]
        gone = [row.fact for turn in meant for row in facts_from(turn.id)]
        erasure.forget_messages(self.ledger, {turn.id for turn in meant}, self.steps.matcher.echoes)
        return gone

    def _forget_named(self, named: FactRow) -> list[Fact]:
        """The facts that those words name, and the passages that give them away."""
        echoes, ledger = self.steps.matcher.echoes, self.ledger
        own = [row for row in ledger.facts.values() if row.fact.speaker == "user"]
        own = [row for row in own if row.fact.confirmed_at <= named.fact.said_at]
        facts = self._meant(named, self._likeliest(named, own, floor=0)[:_SHORTLIST])

        # What the reader took for no fact can be asked for too.
        said = [row for row in ledger.passages() if _precedes(row.passage, named.fact)]
        cosines = {row: float(row.vector @ named.vector) for row in said if row.vector.size}
        loose = [row for row in said if self._is_loose(row)]
        typed = (row for row in loose if row in cosines and row.passage.speaker == "user")
        passages = self._meant(named, nlargest(_SHORTLIST, typed, key=cosines.__getitem__))

        gone: list[Fact] = []
        for row in facts:
            if row.id in ledger.facts:
                erasure.forget_fact(ledger, revision.spokesman(ledger, row).id, echoes)
                gone.append(row.fact)
        is_named = echoes([named.wording])
        is_echo = echoes([row.wording for row in facts] + [row.wording for row in passages])
        for passage in loose:
            is_alike = cosines.get(passage, 0) >= _SAME_WORDS or is_echo(passage.wording)
            gives_away = passage in passages or (is_alike and is_named(passage.wording))
            if gives_away and ledger.find(passage.id):
                ledger.remove(passage)
        return gone

    def _meant(self, named: FactRow, rows: Sequence[RowT]) -> list[RowT]:
        """Nearness alone would take "I have asthma" for the diabetes that was never stored."""
        names = self.steps.reviser.names
        return [row for row in rows if names(named, row) + self._nearness(named, row) >= _MIN_MEANT]

    def _likeliest(self, words: FactRow, rows: Sequence[FactRow], floor: float) -> list[FactRow]:
        """The facts that `words` may point at, best first. A pinned one is the application's."""
        is_named = self.steps.matcher.echoes([words.wording])
        fits = {
            row: self._nearness(words, row) + _SHARED_WORD * is_named(row.wording)
            for row in rows
            if not row.fact.pinned and _precedes(row.fact, words.fact)
        }
        return sorted((row for row in fits if fits[row] >= floor), key=lambda row: -fits[row])

    def _nearness(self, words: FactRow, row: FactRow | PassageRow) -> float:
        subject = self.steps.reviser.subject
        cosine = float(row.vector @ words.vector + subject(row) @ subject(words)) / 2
        return cosine + _JUST_SAID * (row in self._just_said())

    def _is_loose(self, row: PassageRow) -> bool:
        """No fact rests on it."""
        facts = self.ledger.facts_from(row.receipt_id)
        return not any(fact.span and overlap(fact.span, row.span) for fact in facts)

    def _just_said(self) -> list[FactRow]:
        return [row for turn in self._own_turns()[:2] for row in self.ledger.facts_from(turn.id)]

    def _own_turns(self) -> list[Receipt]:
        """Latest first."""
        return [turn for turn in reversed(self.turns) if turn.speaker == "user"]


def _precedes(said: Fact | Passage, request: Fact) -> bool:
    """A request in an old log has no say over what came after it."""
    return said.said_at <= request.said_at and (request.dated or not said.dated)
