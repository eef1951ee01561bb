"""Finds what a request such as "forget the meds thing" means, and erases that."""

from collections.abc import Sequence
from functools import partial
from heapq import nlargest
from math import inf, log

from lemon_agent.core import erasure, revision
from lemon_agent.core.facts import Change, Fact
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.rows import FactRow, PassageRow, Receipt, Said
from lemon_agent.models.parallel import side_by_side
from lemon_agent.read.surroundings import facts_in
from lemon_agent.steps import Steps
from lemon_agent.write.requests import Request

_SHORTLIST = 14
_SAME_WORDS = 0.5  # in cosine
# The log-odds that a row is meant: a logistic regression on requests that the models had not seen.
_BY_REVISER, _BY_SHARED_WORD, _BY_JUST_SAID, _BY_NEARNESS, _PRIOR = 0.46, 0.54, 2.27, 5.1, -1.71
_MEANT, _MEANT_BESIDE = -0.4, -2.2  # the second, in a message that has a row that is meant
_TINY = 1e-3


class Forgetting:
    """As with `Verdicts`, rows are looked for under a lock, and read by the reviser outside it."""

    def __init__(self, steps: Steps, words: FactRow, turns: Sequence[Receipt]) -> None:
        self._steps, self._words, self._request = steps, words, Request(steps, words, turns)
        self._chances: dict[str, float] = {}  # the reviser's, by wording

    def suspects(self, ledger: Ledger) -> list[Said]:
        """The facts that may be meant, and the passages in which the reader found none."""
        if not self._words.fact.text:
            return []
        request = self._request
        typed = [r for r in self._loose(ledger) if r.passage.speaker == "user" and r.vector.size]
        passages = {*nlargest(_SHORTLIST, typed, key=self._cosine), *filter(request.follows, typed)}
        facts = [row for row in ledger.facts.values() if row.fact.speaker == "user"]
        facts = [row for row in facts if row.fact.confirmed_at <= self._words.fact.said_at]
        rows: list[Said] = [*filter(request.reaches, facts), *passages]
        return nlargest(_SHORTLIST, rows, key=request.fit)

    def unread(self, suspects: Sequence[Said]) -> list[Said]:
        return [row for row in suspects if row.wording not in self._chances]

    def read(self, suspects: Sequence[Said]) -> None:
        rows = self.unread(suspects)
        chances = side_by_side([partial(self._steps.reviser.names, self._words, r) for r in rows])
        self._chances.update(zip((row.wording for row in rows), chances, strict=True))

    def erase(self, ledger: Ledger, suspects: Sequence[Said]) -> list[Change]:
        """No suspect may be unread."""
        if self._words.fact.text:
            gone = self._erase_named(ledger, self._meant(suspects))
        else:
            gone = self._erase_latest(ledger)
        return [Change("forgotten", fact) for fact in gone]

    def _meant(self, suspects: Sequence[Said]) -> list[Said]:
        """Nearness alone would take "I have asthma" for the diabetes that was never stored."""
        request = self._request
        nearest = max(map(request.nearness, suspects), default=0)

        def log_odds(row: Said) -> float:
            chance, shares_a_word = self._chances[row.wording], request.shares_a_word(row.wording)
            if shares_a_word and chance < 0.5:  # "my sister's divorce" is not her job
                return -inf
            return (
                _PRIOR
                + _BY_REVISER * log((chance + _TINY) / (1 - chance + _TINY))
                + _BY_SHARED_WORD * shares_a_word
                + _BY_JUST_SAID * request.follows(row)
                + _BY_NEARNESS * (request.nearness(row) - nearest)
            )

        odds = {row: log_odds(row) for row in suspects}
        sure = [row for row in odds if odds[row] >= _MEANT]
        messages = {row.receipt_id for row in sure if row.receipt_id}
        beside = [row for row in odds if row.receipt_id in messages and row not in sure]
        return sure + [row for row in beside if odds[row] >= _MEANT_BESIDE]

    def _erase_named(self, ledger: Ledger, meant: Sequence[Said]) -> list[Fact]:
        """With the passages that give them away."""
        echoes, loose, gone = self._steps.matcher.echoes, self._loose(ledger), []
        for row in meant:
            if isinstance(row, FactRow) and row.id in ledger.facts:
                erasure.forget_fact(ledger, revision.spokesman(ledger, row).id, echoes)
                gone.append(row.fact)
        ids, is_echo = {row.id for row in meant}, echoes(row.wording for row in meant)
        for passage in loose:
            is_alike = self._cosine(passage) >= _SAME_WORDS or is_echo(passage.wording)
            gives_away = is_alike and self._request.shares_a_word(passage.wording)
            if (gives_away or passage.id in ids) and ledger.find(passage.id):
                ledger.remove(passage)
        return gone

    def _erase_latest(self, ledger: Ledger) -> list[Fact]:
        """The user's last message. If it holds no fact, also one typed just before it that does."""
        turns, facts_from = self._request.turns, ledger.facts_from
        meant = [turn for turn in turns if turn.speaker == "user"][-1:]
        if meant and not meant[0].withheld and not facts_from(meant[0].id):
            before = turns[: turns.index(meant[0])][-1:]
            meant += [turn for turn in before if turn.speaker == "user" and facts_from(turn.id)]
        gone = [row.fact for turn in meant for row in facts_from(turn.id)]
        erasure.forget_messages(ledger, {turn.id for turn in meant}, self._steps.matcher.echoes)
        return gone

    def _loose(self, ledger: Ledger) -> list[PassageRow]:
        """The passages on which no fact rests."""
        said = filter(self._request.reaches, ledger.passages())
        return [row for row in said if not facts_in(ledger, row)]

    def _cosine(self, row: PassageRow) -> float:
        return float(row.vector @ self._words.vector) if row.vector.size else 0
