"""The ranker's features that come from the words and vectors of a query and a row alone."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lemon_agent.core.rows import Array, FactRow, Said
from lemon_agent.read import lexical
from lemon_agent.read.candidates import Features
from lemon_agent.read.query import Query, recent_turns
from lemon_agent.write.passages import is_sketched

_OLDER_CHARS = 1_500
_TELLING_RARITY = 0.45


def _words(words: str) -> frozenset[str]:
    return frozenset(term for word in words.split() for term in lexical.tokens(word)[-1:])


_MARKS = {
    "me": _words("i my me im we our mine ive 我"),
    "you": _words("you your u ur 你 您"),
    "other": _words("he she they his her their 他 她"),
    "time": _words(
        "yesterday today tomorrow tonight ago last next week weekend month year recently just "
        "monday tuesday wednesday thursday friday saturday sunday 昨天 今天 明天 周 月 年 最近 刚"
    ),
}
_PATTERNS = {
    "question": re.compile(r"[?？吗呢]\W*$"),
    "number": re.compile(r"\d"),
    "name": re.compile(r"[a-z,] [A-Z][a-z]"),
}
_ASKS = {
    "when": re.compile(
        r"\b(?:when|how long|what (?:day|date|time|year))\b|什么时候|哪天|多久", re.I
    ),
    "how_many": re.compile(r"\bhow (?:many|much|old|far|often)\b|多少|几|多大", re.I),
    "which": re.compile(r"\b(?:who|where|which|name|called)\b|谁|哪|叫", re.I),
    "what_was_said": re.compile(
        r"\b(?:remind me|remember|you (?:\w+ )?(?:said|say|told|tell me\b.+\?|gave|give me\b.+\?"
        r"|mention|recommended|suggested|wrote|listed)|did (?:you|u|i|we)"
        r"|(?:we|i) (?:talked|discussed|mentioned|told)|previous|earlier|last time)"
        r"|你(?:之前|上次)?(?:说|推荐|提|给|建议)[的过]|上次|之前|来着|记得",
        re.I,
    ),
}
_ROW = (
    *_MARKS,
    *_PATTERNS,
    "length",
    "weight",
    "is_fact",
    "is_bot",
    "depth",
    "is_own",
    "is_sketch",
)


class _Known(NamedTuple):
    marks: Array
    weights: dict[str, float]  # of its telling terms, as shares


class Cues:
    """What it works out about a row is kept for as long as the row is."""

    def __init__(self, rarity: Mapping[str, float]) -> None:
        self._rarity = rarity
        self._known: WeakKeyDictionary[Said, _Known] = WeakKeyDictionary()

    def features(self, query: Query, rows: Sequence[Said], *, by_words: bool) -> Features:
        known = [self._known.get(row) or self._learn(row) for row in rows]
        marks = np.array([row.marks for row in known])
        features = dict(zip((f"row_{name}" for name in _ROW), marks.T, strict=True))
        terms = lexical.terms(text := query.text)
        for name, value in zip((*_MARKS, *_PATTERNS), _marks(text, terms), strict=True):
            features[f"query_{name}"] = np.array(value)
        for name, pattern in _ASKS.items():
            features[f"asks_{name}"] = np.array(bool(pattern.search(text)))
        features["query_length"] = np.log1p(len(text.encode()))
        features["query_turns"] = np.log(min(len(query.context), 16))
        features["need"] = np.clip(query.need, -8, 8)
        return features | self._raised(
            query.context if by_words else [""], known, features["row_is_fact"]
        )

    def _raised(self, context: Sequence[str], known: Sequence[_Known], is_fact: Array) -> Features:
        """How much of each fact was brought up by the last two turns, and by those before."""
        turns = [*recent_turns(context)[1:], "", ""][:2]
        older = " ".join(turn[-_OLDER_CHARS:] for turn in context[-16:-3])[-_OLDER_CHARS:]
        features = {}
        for name, text in zip(("last", "second_last", "older"), (*turns, older), strict=True):
            shares = features[f"raised_{name}"] = np.zeros(len(known))
            if terms := lexical.terms(text):
                for place in np.flatnonzero(is_fact).tolist():
                    weights = known[place].weights
                    shares[place] = sum(map(weights.__getitem__, terms.intersection(weights)))
        return features

    def _learn(self, row: Said) -> _Known:
        said, terms, is_fact = row.said, lexical.terms(row.said.text), isinstance(row, FactRow)
        rarities = {t: r for t in terms if (r := self._rarity.get(t, 1.0)) >= _TELLING_RARITY}
        total = sum(rarities.values())
        marks = (
            *_marks(said.text, terms),
            np.log(1 + len(said.text.encode())),
            np.log(1 + total),
            is_fact,
            said.speaker == "bot",
            *(
                (0, True, False)
                if isinstance(row, FactRow)
                else (min(row.start, 900) ** 0.5, row.passage.voice == "own", is_sketched(row))
            ),
        )
        shares = {term: rarity / total for term, rarity in rarities.items()} if is_fact else {}
        known = self._known[row] = _Known(np.array(marks, np.float32), shares)
        return known


def _marks(text: str, terms: frozenset[str]) -> list[bool]:
    return [
        *(not words.isdisjoint(terms) for words in _MARKS.values()),
        *(bool(pattern.search(text)) for pattern in _PATTERNS.values()),
    ]
