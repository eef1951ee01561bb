"""Scores shared names and rare words, which dense vectors blur."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

import numpy as np
from Stemmer import Stemmer

from lemon_agent.core.rows import Array, FactRow, PassageRow
from lemon_agent.read.pool import Pool
from lemon_agent.settings import CACHED_ROWS

_RUN = re.compile(r"([\u3400-\u9fff]+)|([^\W_\u3400-\u9fff]+)")
_ASCII_WORD = re.compile("[a-z0-9]+")  # the same for plain English, and faster
_K1, _B = 1.2, 0.75
_MAX_TERMS = 48
_STOP_RARITY = 0.3


@lru_cache(CACHED_ROWS)
def _stem(word: str) -> str:
    return Stemmer("english").stemWord(word)  # a stemmer is not thread-safe


def tokens(text: str) -> list[str]:
    """Stemmed words and, since Chinese has no spaces, its characters and pairs of them."""
    if text.isascii():
        return list(map(_stem, _ASCII_WORD.findall(text.lower())))
    found: list[str] = []
    for chinese, word in _RUN.findall(text.casefold()):
        found += [_stem(word)] if word else [*chinese, *map("".join, pairwise(chinese))]
    return found


def terms(text: str) -> frozenset[str]:
    return frozenset(tokens(text))


def row_terms(row: FactRow | PassageRow) -> frozenset[str]:
    """A fact is also found by the name of whom it is about."""
    subject = row.fact.subject if isinstance(row, FactRow) else None
    return terms(f"{subject} {row.wording}" if subject else row.wording)


class Matches:
    """Which rows of a pool hold each of the rarest of some terms.

    `rarity` is a term's in the language, from 0 to 1, and lists common terms alone.

    Attributes:
        counts: For each term, how many rows hold it.
        weights: Its rarity in the language and among this user's rows.
    """

    def __init__(self, wanted: Iterable[str], pool: Pool, rarity: Mapping[str, float]) -> None:
        telling = sorted((-rarity.get(t, 1), t) for t in wanted if rarity.get(t, 1) > _STOP_RARITY)
        self._pool, self.terms = pool, [term for _, term in telling[:_MAX_TERMS]]
        self._which, self._places = pool.find(row_terms, self.terms)
        self.counts = np.bincount(self._which, minlength=len(self.terms))
        idf = np.log(1 + (len(pool) - self.counts + 0.5) / (self.counts + 0.5))
        self.weights = idf / np.log(2 * len(pool) + 2) * [rarity.get(t, 1) for t in self.terms]

    def total(self, weights: Array) -> Array:
        """For each row, the sum over the terms that it holds."""
        return np.bincount(self._places, weights[self._which], len(self._pool)).astype(np.float32)

    def lacking(self, place: int) -> Array:
        """The weights of the terms that a row does not hold, and 0 for the others."""
        weights = self.weights.copy()
        weights[self._which[self._places == place]] = 0
        return weights

    def bm25(self) -> Array:
        """A row is a sentence, so a term counts once in it."""
        lengths = self._pool.lengths
        return (
            self.total(self.weights)
            * (_K1 + 1)
            / (1 + _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1)))
        )

    def table(self, columns: Array, width: int) -> Array:
        """Whether each of `width` columns holds each term, given the column of each row.

        Column -1 is for rows that have none, and holds nothing.
        """
        held = np.zeros((width + 1, len(self.terms)), bool)
        held[columns[self._places], self._which] = True
        held[-1] = False
        return held


def overlap(query: str, pool: Pool, rarity: Mapping[str, float]) -> Array:
    """For each row: the weight of the rarest term it shares with `query`, and of all of them."""
    rarest, total = np.zeros((2, len(pool)))
    for term in sorted(terms(query)):
        if len(rows := pool.places(row_terms, term)):
            weight = rarity.get(term, 1.0) ** 2 / (1 + np.log(len(rows)))
            rarest[rows] = np.maximum(rarest[rows], weight)
            total[rows] += weight
    return np.column_stack([rarest, np.log1p(total)])
