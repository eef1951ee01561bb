"""Picks the few hundred rows worth scoring: by meaning, by words, by date, and by their company."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lemon_agent.core.rows import Array, Said
from lemon_agent.core.shelf import highest
from lemon_agent.read import lexical
from lemon_agent.read.pool import Pool
from lemon_agent.read.query import Query
from lemon_agent.read.turns import Turns
from lemon_agent.settings import FACT_CANDIDATES, LEXICAL_CANDIDATES, PASSAGE_CANDIDATES

Features = dict[str, Array]

_BM25_WEIGHT, _OWN_FIT, _HOP_RARITY = 0.25, 0.3, 0.5
_DAY, _NEAR_DAYS = 86_400, 14


@dataclass(frozen=True)
class Candidates:
    """All that scoring needs of a pool, so that it can go on once the ledger is given back."""

    rows: list[Said]
    features: Features


class Search:
    """One query against the `allowed` rows of a pool. Without `rarity`, no word matches.

    Attributes:
        anchors: The best row, and the best for the query's words that it lacks.
        hops: For each anchor, what each row shares of its other words. An anchor may only say who
            is meant ("my cousin is a dentist"), and those words then lead to the answer.
    """

    def __init__(
        self, query: Query, pool: Pool, allowed: Array, rarity: Mapping[str, float] | None
    ) -> None:
        self.query, self.pool, self.rarity, self._allowed = query, pool, rarity, allowed
        self.turns = Turns(pool)
        # One pass over the vectors serves both the backbone and the matcher.
        probe = query.vector if query.cpm is None else (query.vector + query.cpm) / 2
        self.dense = pool.products(probe)
        self.matches = self._match(terms := lexical.terms(query.text))
        self.bm25 = self.matches.bm25()
        self._fused = self.dense + _BM25_WEIGHT * self.bm25 / max(1.0, self.bm25.max())

        first = self._top(self._fused)
        self.lacking = self.matches.lacking(first)
        second = self._top(self.matches.total(self.lacking) + self.dense)
        self.anchors = [first, second]
        hops = {place: self._hop(pool[place], terms) for place in set(self.anchors)}
        self.hops = [hops[place] for place in self.anchors]

    def places(self, k: int) -> Array:
        """With room to spare for `k` from each shelf."""
        picks = []
        for run in self.pool.runs():
            count = PASSAGE_CANDIDATES if self.pool.is_passage[run.start] else FACT_CANDIDATES
            picks.append(self._best(self._fused, max(2 * k, count), run))
        company = (
            self.turns.exchanges(self._fused) + _OWN_FIT * self._fused
        ) * self.pool.is_passage
        company[np.concatenate(picks)] = 0
        ways = [self.bm25, company, *(hop * (1 + self.dense) for hop in self.hops)]
        if self.query.period:
            ways.append(2 + self._fused - np.minimum(1, np.abs(self.days_off()) / _NEAR_DAYS))
        for scores in ways:
            found = np.flatnonzero(self._allowed & (scores > 0))
            picks.append(found[highest(scores[found], LEXICAL_CANDIDATES)] if len(found) else found)
        return np.unique(np.concatenate(picks))

    def days_off(self) -> Array:
        """How long after the query's period each row was said. Before it is negative."""
        start, end = (moment.timestamp() for moment in self.query.period or ())
        times = np.where(self.pool.is_dated, self.pool.times, -np.inf)
        return (times - np.clip(times, start, end)) / _DAY

    def _hop(self, anchor: Said, asked: frozenset[str]) -> Array:
        rarity = self.rarity or {}
        rare = frozenset(t for t in lexical.row_terms(anchor) if rarity.get(t, 1) >= _HOP_RARITY)
        return (matches := self._match(rare - asked)).total(matches.weights)

    def _match(self, terms: frozenset[str]) -> lexical.Matches:
        return lexical.Matches(() if self.rarity is None else terms, self.pool, self.rarity or {})

    def _top(self, scores: Array) -> int:
        return int(np.where(self._allowed, scores, -np.inf).argmax())

    def _best(self, scores: Array, count: int, run: slice) -> Array:
        allowed = self._allowed[run]
        places = highest(np.where(allowed, scores[run], -np.inf), count)
        return places[allowed[places]] + run.start
