"""Scores shared names and rare words, which dense vectors blur."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import snowballstemmer

from lemon_agent.models.encoder import Array
from lemon_agent.settings import CACHED_ROWS

_RUN = re.compile(r"([\u3400-\u9fff]+)|([^\W_\u3400-\u9fff]+)")


@lru_cache(CACHED_ROWS)
def _stem(word: str) -> str:
    return snowballstemmer.stemmer("english").stemWord(word)  # a stemmer is not thread-safe


def terms(text: str) -> frozenset[str]:
    """Stemmed words and, since Chinese has no spaces, its characters and pairs of them."""
    found: set[str] = set()
    for chinese, word in _RUN.findall(text.casefold()):
        found.update([_stem(word)] if word else [*chinese, *map("".join, pairwise(chinese))])
    return frozenset(found)


_fact_terms = lru_cache(CACHED_ROWS)(terms)


def overlap(query: str, texts: Sequence[str], rarity: Mapping[str, float]) -> Array:
    """For each text: the weight of the rarest term it shares with `query`, and that of all of them.

    `rarity` runs from 0 to 1 and lists common terms alone. A term counts for less the more of
    `texts` hold it.
    """
    asked = terms(query)
    shared = [asked & _fact_terms(text) for text in texts]
    holders = Counter(term for common in shared for term in common)
    weight = {term: rarity.get(term, 1.0) ** 2 / (1 + np.log(n)) for term, n in holders.items()}
    scores = np.zeros((len(texts), 2))
    for row, common in zip(scores, shared, strict=True):
        if weights := sorted(weight[term] for term in common):
            row[:] = weights[-1], np.log1p(sum(weights))
    return scores
