"""The whole of a recall:

    context ─► candidates from both layers ─► matcher ─┐
    profile and standing instructions ─────────────────┴─► one dated block

The user's ledger is taken between the models' runs, and never during one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from heapq import nlargest
from typing import Any

from lemon_agent.core.arguments import now
from lemon_agent.core.facts import Fact, ScoredFact
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.messages import Passage
from lemon_agent.core.rows import FactRow, Owner, PassageRow
from lemon_agent.core.shelf import Shelf
from lemon_agent.read import profile, selection, speakers
from lemon_agent.read.matcher import Ranking
from lemon_agent.read.pool import Pool, Scope
from lemon_agent.read.query import CONTEXT_TURNS, Query
from lemon_agent.read.recall import Recall
from lemon_agent.read.standing import standing_facts
from lemon_agent.read.surroundings import Surroundings
from lemon_agent.settings import BACKLOG_CANDIDATES
from lemon_agent.steps import Steps
from lemon_agent.store.cache import Ledgers

_ECHO_CHARS = 2_000


@dataclass(frozen=True)
class ReadPipeline:
    steps: Steps
    ledgers: Ledgers
    persona: Callable[[], Shelf[FactRow]]
    agent_id: str

    def recall(
        self,
        user_id: str,
        context: Sequence[str],
        *,
        k: int,
        min_score: float,
        at: datetime,
        scope: Scope,
    ) -> Recall:
        def is_news(said: Fact | Passage) -> bool:
            return said.text not in heard

        heard = "\0".join(context)
        settings, scope = self.steps.settings, self._as_kept(scope)
        query = self._query(user_id, context, at) if context else None
        ranked, personal = (
            self._ranked(user_id, query, k, at, scope, with_facts=True) if query else Ranking()
        )
        hits = selection.best(ranked, k, min_score, is_news)
        room = selection.spare_room(personal, min_score, settings.budget)
        more = selection.runners_up(ranked, hits, k, min_score, room, is_news)

        persona = [replace(row.fact, user_id=user_id) for row in self.persona().rows]
        with self.ledgers.reading(user_id, again=bool(query)) as ledger:
            around = Surroundings(
                ledger, at, lambda said: self._sees(scope, said) and is_news(said)
            )
            found = [around.scored(*hit) for hit in hits]
            facts = [said for said in found if isinstance(said, ScoredFact)]
            recall = Recall(
                user=[fact for fact in facts if fact.speaker == "user"],
                bot=[fact for fact in facts if fact.speaker == "bot"],
                standing=standing_facts(persona, self._facts(ledger), at, scope),
                passages=[said for said in found if isinstance(said, Passage)],
                profile=self._profile(ledger, query, at, scope),
                budget=settings.budget,
                excerpts=around.excerpts(hits, more, room) if settings.transcript else [],
                updates=[fact for row, _ in (*hits, *more) for fact in around.successors(row)],
                runners_up=[around.scored(*hit) for hit in more],
                order=around.order(),
            )
        told = {
            fact.id for fact in (*facts, *recall.standing, *recall.profile) if not is_news(fact)
        }
        return replace(recall, in_context=sorted(told - {fact.id for fact in persona}))

    def search(self, user_id: str, text: str, *, k: int, scope: Scope) -> list[Passage]:
        at, scope = now(), self._as_kept(scope)
        ranked = self._ranked(user_id, self._query(user_id, [text], at), k, at, scope).rows
        with self.ledgers.reading(user_id, again=True) as ledger:
            around = Surroundings(ledger, at, partial(self._sees, scope))
            return [
                around.passage(row, score)
                for row, score in ranked[:k]
                if isinstance(row, PassageRow)
            ]

    def _query(self, user_id: str, context: Sequence[str], at: datetime) -> Query:
        with self.ledgers.reading(user_id) as ledger:
            text, named = speakers.in_first_person(context[-1], self._transcript(ledger))
        return self.steps.matcher.read([*context[:-1], text], at, named)

    def _ranked(
        self,
        user_id: str,
        query: Query,
        k: int,
        at: datetime,
        scope: Scope,
        *,
        with_facts: bool = False,
    ) -> Ranking:
        with self.ledgers.reading(user_id, again=True) as ledger:
            shelves: list[Shelf[Any]] = [
                *self._transcript(ledger),
                self._backlog(ledger, query, scope),
            ]
            shelves += [self.persona(), *self._facts(ledger)] if with_facts else []
            if not any(shelves):
                return Ranking()
            allowed = (pool := Pool(shelves)).within(scope, at)
            if with_facts:  # the context's own turns may be in the transcript, and would fit best
                allowed[
                    pool.passages_of(
                        [turn[:_ECHO_CHARS] for turn in query.context[-CONTEXT_TURNS:]]
                    )
                ] = False
            if not allowed.any():
                return Ranking()
            found = self.steps.matcher.candidates(query, pool, allowed, ledger, k)
        return self.steps.matcher.ranked(query, found)

    def _profile(
        self, ledger: Ledger, query: Query | None, at: datetime, scope: Scope
    ) -> list[Fact]:
        if (settings := self.steps.settings).paper_rules:
            return []
        essentials = profile.essentials(shelf := self._facts(ledger)[0], scope)
        if query and self.steps.matcher.is_broad(query):
            return profile.overview(shelf, essentials, at, scope, settings.budget)
        return essentials

    def _facts(self, ledger: Ledger) -> list[Shelf[FactRow]]:
        """The user's, and this agent's."""
        return [ledger.shelf(Owner(ledger.user_id, who, self.agent_id)) for who in ("user", "bot")]

    def _transcript(self, ledger: Ledger) -> list[Shelf[PassageRow]]:
        sides = (None, self.agent_id) if self.steps.settings.transcript else ()
        return [ledger.transcript.shelves[side] for side in sides]

    def _backlog(self, ledger: Ledger, query: Query, scope: Scope) -> Shelf[Any]:
        """Candidates among the passages that are too old for the cache."""
        if not (ledger.floor and self.steps.settings.transcript):
            return Shelf()
        if scope:
            held = (r for r in ledger.older("passage") if r.vector.size and scope.holds(r.passage))
            rows = nlargest(BACKLOG_CANDIDATES, held, key=lambda row: row.vector @ query.vector)
        else:
            store, user_id = self.ledgers.store, ledger.user_id
            rows = store.nearest(user_id, query.vector, BACKLOG_CANDIDATES, below=ledger.floor)
        return Shelf(row for row in rows if row.side in (None, self.agent_id))

    def _sees(self, scope: Scope, said: Fact | Passage) -> bool:
        return (said.speaker == "user" or said.agent_id == self.agent_id) and scope.holds(said)

    def _as_kept(self, scope: Scope) -> Scope:
        return replace(scope, kept_since=self.steps.settings.kept_since())
