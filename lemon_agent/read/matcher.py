"""Context-persona matching (CPM), and the score of each candidate."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lemon_agent.core.ledger import Ledger
from lemon_agent.core.rows import Array, FactRow, Said
from lemon_agent.core.shelf import RowT, Shelf
from lemon_agent.models.encoder import Encoding
from lemon_agent.models.parallel import side_by_side
from lemon_agent.models.weights import Part
from lemon_agent.read import dates, lexical
from lemon_agent.read.candidates import Candidates, Features, Search
from lemon_agent.read.cues import Cues
from lemon_agent.read.features import describe
from lemon_agent.read.pool import Pool
from lemon_agent.read.query import CONTEXT_TURNS, Query, recent_turns
from lemon_agent.read.ranker import Ranker
from lemon_agent.read.speakers import Person
from lemon_agent.settings import Settings

_OLDER_CHARS = 600
_CONTEXTS_AHEAD = 32  # that were read during a write, and wait for their recall
_TELLING_RARITY = 0.6

# What a matcher without a ranker weighs. The lexical features can be left off.
DENSE_FEATURES = ("cpm", "cosine", "need", "is_bot")
LEXICAL_FEATURES = ("latest_rarest", "latest_all", "older_rarest", "older_all")


class Ranking(NamedTuple):
    """
    Attributes:
        rows: Best first, with scores from 0 to 1.
        personal: The chance that the query is about anything in the memory. Only a ranker tells.
    """

    rows: Sequence[tuple[Any, float]] = ()
    personal: float = 0.0


class Matcher:
    """`read` and `ranked` run the models. `candidates`, between them, needs the ledger instead."""

    def __init__(self, part: Part, settings: Settings) -> None:
        self._part, self._settings = part, settings
        self._read_context = lru_cache(_CONTEXTS_AHEAD)(self._context)
        self._personas: WeakKeyDictionary[Said, Array] = WeakKeyDictionary()
        self._cues = Cues(part.spec["rarity"])
        self.ranks = "ranker" in part.spec and settings.rerank and not settings.paper_rules

    def read(
        self, context: Sequence[str], at: datetime | None = None, named: Sequence[Person] = ()
    ) -> Query:
        turns = recent_turns(context)
        encodings = list(map(self._part.encoder.encode, turns))
        reads: list[Callable[[], Any]] = [lambda: encodings[0].vector]
        if self._settings.rerank:
            reads.append(partial(self._read_context, *encodings))
        vector, *cpm = side_by_side(reads)
        query = Query(
            context, vector, named=named, period=dates.period(turns[0], at) if at else None
        )
        return replace(query, cpm=cpm[0][0], need=float(cpm[0][1])) if cpm else query

    def candidates(
        self, query: Query, pool: Pool, allowed: Array, ledger: Ledger, k: int
    ) -> Candidates:
        rarity = self._part.spec["rarity"] if self._settings.lexical else None
        search = Search(query, pool, allowed, rarity)
        places = search.places(k)
        rows = pool.take(places)
        if self.ranks:
            return Candidates(rows, describe(search, places, rows, ledger))
        if rarity is None:
            return Candidates(rows, {})
        # Older turns count against a fact: the conversation has already covered it.
        older = " ".join(query.context[:-CONTEXT_TURNS])[-_OLDER_CHARS:]
        overlaps = np.hstack([lexical.overlap(text, pool, rarity) for text in (query.text, older)])
        return Candidates(rows, dict(zip(LEXICAL_FEATURES, overlaps[places].T, strict=True)))

    def ranked(self, query: Query, found: Candidates) -> Ranking:
        vectors = np.array([row.vector for row in found.rows])
        features = self.features(query, found, vectors)
        if self.ranks:
            scores, personal = self._by_ranker(query, features, vectors)
        else:
            scores, personal = self._by_matcher(features), 0.0
        pairs = zip(found.rows, scores.tolist(), strict=True)
        return Ranking(sorted(pairs, key=itemgetter(1), reverse=True), personal)

    def rank(self, query: Query, shelves: Sequence[Shelf[RowT]]) -> Sequence[tuple[RowT, float]]:
        """Every row of shelves that are in no ledger."""
        if not any(shelves):
            return []
        return self.ranked(query, self.every(query, Pool(shelves))).rows

    def every(self, query: Query, pool: Pool) -> Candidates:
        """All its rows, in order."""
        return self.candidates(query, pool, np.ones(len(pool), bool), Ledger(""), len(pool))

    def _by_matcher(self, features: Features) -> Array:
        if not self._settings.rerank:
            return np.maximum(features["cosine"], features.get("latest_rarest", 0)).clip(0, 1)
        if self._settings.paper_rules:
            scale = self._part.spec.get("scale")
            return np.interp(damped(features), *scale) if scale else features["cpm"].clip(0, 1)
        return _chance(self._linear("lexical" if self._settings.lexical else "dense", features))

    def _by_ranker(self, query: Query, features: Features, vectors: Array) -> tuple[Array, float]:
        logits, personal = self._ranker.logits(features, vectors, query.vector)
        # The ranker is unsure of what is worded unlike its training data. Where the matcher
        # alone thinks better of a fact, the two meet halfway.
        plain = self._linear("dense", features | _priors(query, features["row_is_bot"]))
        logits += features["row_is_fact"] * np.maximum(plain - logits, 0) / 2
        return _chance(logits), float(_chance(personal))

    def features(self, query: Query, found: Candidates, vectors: Array) -> Features:
        features = {**found.features, "cosine": vectors @ query.vector}
        if query.cpm is None:
            return features
        if self.ranks:
            return features | self._ranker_features(query, query.cpm, found, vectors)
        fits = np.array(list(map(self.persona, found.rows))) @ query.cpm
        is_bot = np.array([row.said.speaker == "bot" for row in found.rows])
        return features | {"cpm": fits} | _priors(query, is_bot)

    def is_broad(self, query: Query) -> bool:
        """Whether it asks about the user as a whole."""
        return "ranker" in self._part.spec and self._ranker.is_broad(query.vector)

    def echoes(self, texts: Iterable[str]) -> Callable[[str], bool]:
        """A test of whether a text shares a telling word with any of `texts`."""
        rarity = self._part.spec["rarity"]
        terms = {term for text in texts for term in lexical.terms(text)}
        telling = {t for t in terms if len(t) > 1 and rarity.get(t, 1) >= _TELLING_RARITY}
        return lambda text: not telling.isdisjoint(lexical.terms(text))

    def persona(self, row: Said) -> Array:
        if (vector := self._personas.get(row)) is None:
            vector = self._personas[row] = self._part.graph("persona")(vector=row.vector)[0]
        return vector

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self._part.spec["ranker"]["features"], self._part.arrays("ranker"))

    def _linear(self, calibration: str, features: Features) -> Array:
        weights = dict(self._part.spec["calibration"][calibration])
        return weights.pop("bias") + sum(weights[name] * features[name] for name in weights)

    def _ranker_features(
        self, query: Query, cpm: Array, found: Candidates, vectors: Array
    ) -> Features:
        # Passages are many, and seldom come up twice, so they do without the persona map.
        cosines, fits = vectors @ query.vector, (unmapped := vectors @ cpm).copy()
        if facts := [place for place, row in enumerate(found.rows) if isinstance(row, FactRow)]:
            fits[facts] = np.array([self.persona(found.rows[place]) for place in facts]) @ cpm
        best = vectors[np.argsort(found.features["dense_lead"])[-3:]]
        features = {
            "cpm": fits,
            "cpm_unmapped": unmapped,
            "cpm_lead": fits - fits.max(),
            "cosine_lead": cosines - cosines.max(),
            "like_the_best": vectors @ best.mean(axis=0),
            "best_cover": found.features["cover"].max(),
        }
        return features | self._cues.features(query, found.rows, by_words=self._settings.lexical)

    def _context(self, *turns: Encoding) -> list[Array]:
        states = side_by_side([partial(turn.states, self._part.layer) for turn in turns])
        segments = turn_segments(list(map(len, states)))
        return self._part.graph("context")(states=np.concatenate(states), segments=segments)


def _priors(query: Query, is_bot: Array) -> Features:
    return {
        # The log of a probability: it silences a context that needs no fact, and lifts none.
        "need": np.full(len(is_bot), -np.logaddexp(0, -query.need)),
        "is_bot": is_bot,
    }


def _chance(logits: Array | float) -> Array:
    return np.exp(-np.logaddexp(0, -np.asarray(logits, float)))


def damped(features: Features) -> Array:
    """The matcher's cosine, shrunk by the chance that the context needs no fact at all."""
    return features["cpm"] * np.exp(features["need"])


def turn_segments(lengths: Sequence[int]) -> Array:
    """Marks each token with how many turns ago it was said."""
    return np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
