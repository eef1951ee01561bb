"""Which two facts can bear on each other at all: those about one subject, on related topics."""

import re
from collections.abc import Callable

from lemon_agent.core.facts import Fact, wording
from lemon_agent.core.rows import Array

# The reader confuses the topics of a group, and a change in one often shows in another.
_GROUPS = (
    {"work", "study"},
    {"partner", "family", "home"},
    {"family", "pets"},
    {"name", "family", "pets"},
    {"health", "diet", "likes"},
    {"home", "belongings"},
    {"likes", "belongings"},
    {"name", "instructions"},
)
ONE_AT_A_TIME = {"home", "work", "study", "partner"}  # so that a change is likely
_LOOSE = {"other", "plans"}
_OF_COMPANY = {
    "partner",
    "family",
    "pets",
}  # "I have a dog" is the speaker's; "the dog died" is not
_DETERMINER = re.compile(r"^(?:(?:my|our|the|an?|his|her) |[我俺咱]们?[家的]?)", re.IGNORECASE)
_SYNONYMS_COSINE = 0.9


def are_related(one: str | None, other: str | None) -> bool:
    topics = {one, other}
    return len(topics) == 1 or bool(topics & _LOOSE) or any(topics <= group for group in _GROUPS)


def share_a_subject(one: Fact, other: Fact, embed: Callable[[str], Array]) -> bool:
    if one.subject == other.subject or _names(one, other) or _names(other, one):
        return True
    if one.subject and other.subject:
        cosine = embed(one.subject.casefold()) @ embed(other.subject.casefold())
        return float(cosine) >= _SYNONYMS_COSINE
    return {one.topic, other.topic} <= _OF_COMPANY


def _names(one: Fact, other: Fact) -> bool:
    """Whether the subject of `one` stands in the words of `other`."""
    name = re.escape(_DETERMINER.sub("", one.subject or ""))
    return bool(
        name and re.search(rf"(?<![a-z]){name}(?!s?[a-rt-z])", wording(other), re.IGNORECASE)
    )
