"""The user's facts by topic, and the few that matter in any conversation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from heapq import nlargest
from itertools import chain, zip_longest
from typing import get_args

from lemon_agent.core.facts import ALLERGY, Fact, Topic
from lemon_agent.core.rows import FactRow
from lemon_agent.core.shelf import Shelf
from lemon_agent.read.pool import Scope

# The most facts of each kind, in the order in which the kinds get their room.
_ESSENTIAL = {"allergy": 4, "called": 1, "home": 1, "diet": 2, "partner": 1, "family": 2}
_ESSENTIAL |= {"health": 1, "work": 1, "pets": 1, "name": 1}
_ESSENTIAL_CHARS, _LINE_CHARS = 220, 16
_HOUSEHOLD = ("partner", "family", "pets")
_CALLED = re.compile(r"\bname\b|call me|go by|叫|名字", re.IGNORECASE)


def by_topic(facts: Iterable[Fact]) -> dict[Topic, list[Fact]]:
    topics: dict[Topic, list[Fact]] = {topic: [] for topic in get_args(Topic)}
    for fact in facts:
        topics[fact.topic].append(fact)
    return {topic: found for topic, found in topics.items() if found}


def essentials(shelf: Shelf[FactRow], scope: Scope) -> list[Fact]:
    """A few lines: allergies, name, home and household, and of each the latest."""
    kinds = (
        nlargest(count, filter(scope.holds, _facts(shelf, kind)), key=_weight)
        for kind, count in _ESSENTIAL.items()
    )
    return list(_fitting(chain(*kinds), _ESSENTIAL_CHARS))


def overview(
    shelf: Shelf[FactRow], first: Sequence[Fact], at: datetime, scope: Scope, budget: int
) -> list[Fact]:
    """All that fits. The topics take turns, each with its latest facts first."""
    current = (row.fact for row in shelf.rows if not row.fact.has_expired(at))
    rest = [f for f in current if scope.holds(f) and not f.standing and f not in first]
    topics = by_topic(sorted(rest, key=_weight, reverse=True)).values()
    return list(_fitting(chain(first, filter(None, chain(*zip_longest(*topics)))), budget))


def _fitting(facts: Iterable[Fact], left: int) -> Iterator[Fact]:
    for fact in facts:
        notes = sum(len(note) + _LINE_CHARS for note in (fact.in_reply_to, fact.subject) if note)
        if (size := len(fact.text) + _LINE_CHARS + notes) <= left:
            left -= size
            yield fact


def _facts(shelf: Shelf[FactRow], kind: str) -> list[Fact]:
    return [row.fact for row in shelf.find(_kind, kind)]


def _weight(fact: Fact) -> tuple[bool, bool, datetime]:
    return fact.pinned, fact.dated, fact.confirmed_at


def _kind(row: FactRow) -> list[str]:
    fact = row.fact
    if fact.expires_at or fact.standing:
        return []
    if ALLERGY.search(row.wording):
        return ["allergy"]
    if fact.subject and fact.topic not in _HOUSEHOLD:
        return []
    return ["called" if fact.topic == "name" and _CALLED.search(row.wording) else fact.topic]
