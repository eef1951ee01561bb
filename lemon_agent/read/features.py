"""The ranker's features that come from a search: how a row, its message and its neighbours fit."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lemon_agent.core.ledger import Ledger
from lemon_agent.core.rows import Array, PassageRow, Said
from lemon_agent.read.candidates import Features, Search
from lemon_agent.read.speakers import Person
from lemon_agent.read.surroundings import facts_in, is_stale
from lemon_agent.read.turns import REACH

_TIMING = ("narrowness", "in_period", "soon_after", "soon_before")
_TINY = 1e-6


def describe(search: Search, places: Array, rows: Sequence[Said], ledger: Ledger) -> Features:
    messages = [ledger.transcript.message(row.receipt_id) for row in rows]
    numbers = np.array([message[0].number if message else -1 for message in messages])
    is_passage = search.pool.is_passage[places]
    turns = np.where(is_passage, search.turns.of_rows[places], search.turns.numbered(numbers))
    holds_fact, is_outdated = np.zeros((2, len(rows)), bool)
    for place, row in enumerate(rows):
        if isinstance(row, PassageRow) and (facts := facts_in(ledger, row)):
            holds_fact[place], is_outdated[place] = True, any(is_stale(ledger, f) for f in facts)
    return {
        "message_size": np.sqrt(np.minimum(list(map(len, messages)), 16)),
        "holds_fact": holds_fact,
        "is_stale": is_outdated,
        **_naming(search.query.named, rows, messages),
        **_own(search, places),
        **_around(search, places, turns),
        **_timing(search, places),
    }


def _naming(
    named: Sequence[Person], rows: Sequence[Said], messages: Sequence[Sequence[PassageRow]]
) -> Features:
    """Whether a row is by the first speaker whom the query names, or by another of them."""
    if not named:
        return dict.fromkeys(("is_named", "is_also_named"), np.zeros(()))

    def is_by(person: Person, row: Said, message: Sequence[PassageRow]) -> bool:
        name = message[0].passage.name if message and person.name else None
        return person.speaker == row.said.speaker and name in (None, person.name)

    by = np.array([list(map(partial(is_by, person), rows, messages)) for person in named])
    return {"is_named": 2 * by[0] - 1, "is_also_named": by[1:].any(axis=0)}


def _own(search: Search, places: Array) -> Features:
    dense, bm25, matches = search.dense[places], search.bm25[places], search.matches
    columns = np.full(len(search.pool), -1)
    columns[places] = np.arange(len(places))
    held, whole = matches.table(columns, len(places)), matches.weights.sum() + _TINY
    known = matches.counts > 0
    return {
        "dense_lead": dense - dense.max(),
        "dense_standard": (dense - search.dense.mean()) / (search.dense.std() + 0.03),
        "bm25": np.log1p(bm25),
        "bm25_share": bm25 / (bm25.max() + _TINY),
        "cover": held[:-1] @ matches.weights / whole,
        "rarest": (held[:-1] * matches.weights).max(axis=1, initial=0),
        "covers_rest": held[:-1] @ search.lacking / (search.lacking[known].sum() + 0.3),
        "first_hop": np.log1p(search.hops[0][places]),
        "second_hop": np.log1p(search.hops[1][places]),
        "is_anchor": (places == search.anchors[0]) | (places == search.anchors[1]),
        "known_terms": matches.weights[known].sum() / whole,
        "rows": np.log(min(len(search.pool), 1_500)),  # as many as it was trained on
        "has_words": np.array(search.rarity is not None),
    }


def _around(search: Search, places: Array, turns: Array) -> Features:
    window, weights = search.turns.windows(turns), search.matches.weights
    dense, speakers = search.turns.best(search.dense)[window], search.turns.speakers[window]
    held = search.matches.table(search.turns.of_rows, search.turns.count)[window.T]
    shares, has_message = weights / (weights.sum() + _TINY), turns >= 0

    def cover(first: int, last: int) -> Array:
        return held[REACH + first : REACH + last + 1].any(axis=0) @ shares

    return {
        "has_message": has_message,
        "message_lead": has_message * np.minimum(search.dense[places] - dense[:, REACH], 0),
        **{f"dense_at_{step}": dense[:, REACH + step] for step in (-2, -1, 0, 1, 2)},
        "dense_around": dense.max(axis=1),
        "dense_topic": dense.sum(axis=1) / np.maximum(1, (window >= 0).sum(axis=1)),
        **{f"cover_at_{step}": cover(step, step) for step in (-1, 0, 1)},
        "cover_exchange": cover(-1, 0),
        "cover_near": cover(-2, 2),
        "cover_around": cover(-REACH, REACH),
        "goes_on": has_message & (speakers[:, REACH - 1] == speakers[:, REACH]),
    }


def _timing(search: Search, places: Array) -> Features:
    """People tell of things some days after they happen, and plan them a few days before."""
    if not (period := search.query.period):
        return dict.fromkeys(_TIMING, np.zeros(()))
    off = search.days_off()[places]
    narrowness = 1 / np.log2(1 + (period.end - period.start).days)
    after, before = (off >= 0) * np.exp(-np.abs(off) / 10), (off <= 0) * np.exp(-np.abs(off) / 3)
    return dict(zip(_TIMING, (narrowness, off == 0, after, before), strict=True))
