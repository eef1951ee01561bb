"""Pairs that teach the reviser which fact a request to forget is about, and which it resembles."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from eval_lab.datasets.histories import History, Span
from eval_lab.datasets.labelled import Revision
from eval_lab.seam.memory import Relation, as_request
from eval_lab.training.reviser_histories import facts
from eval_lab.training.reviser_pairs import Pair

_FORMS = {
    "en": ["{}", "the {} thing", "what I said about {}", "the bit about {}", "my {}", "the {}"],
    "zh": ["{}", "{}的事", "{}那条", "我说的{}", "关于{}的", "我{}这件事"],
}
_OTHERS = 5


def asked(history: History, rng: random.Random) -> Iterator[Pair]:
    """Each request in a history, after the facts that it names and after some others."""
    known: list[tuple[Span, str]] = []
    for turn, said in facts(history):
        if named := "".join(piece.text for piece in turn.pieces if piece.named):
            meant = [(span, text) for span, text in known if span.id in turn.targets]
            others = [fact for fact in known if fact not in meant]
            topics = {span.topic for span, _ in meant}
            others.sort(key=lambda fact: (fact[0].topic not in topics, rng.random()))
            yield from (Pair(text, as_request(named), Relation.SAYS_LESS) for _, text in meant)
            for _, text in others[:_OTHERS]:
                yield Pair(text, as_request(named), Relation.INDEPENDENT)
        known += said if turn.speaker == "user" else []


def reworded(rows: Iterable[Revision], rng: random.Random) -> Iterator[Pair]:
    """A request for a row's fact is about that fact in any words, and about none of its kin."""
    for row in rows:
        if row.independent:
            request = as_request(rng.choice([row.old, *row.duplicate]))
            yield Pair(rng.choice([row.old, *row.elaborates]), request, Relation.SAYS_LESS)
            yield Pair(rng.choice(row.independent), request, Relation.INDEPENDENT)


class Invented:
    """Requests that name a fact by its key or in full, and so name no other on its topic."""

    def __init__(self, lives: Sequence[History]) -> None:
        self._kinds: dict[tuple[str, str | None], list[tuple[str, str]]] = defaultdict(list)
        for history in (history for history in lives if history.language in _FORMS):
            for span, text in (fact for _, said in facts(history) for fact in said):
                self._kinds[history.language, span.topic].append((span.key, text))

    def draw(self, count: int, rng: random.Random) -> Iterator[Pair]:
        sizes = list(map(len, self._kinds.values()))
        for language, topic in rng.choices([*self._kinds], sizes, k=count) if sizes else ():
            (key, text), *others = rng.choices(self._kinds[language, topic], k=20)
            named = rng.choice(_FORMS[language]).format(key) if rng.random() < 0.7 else text
            yield Pair(text, as_request(named), Relation.SAYS_LESS)
            others = [other for other in others if key not in other[1] and other[0] not in named]
            if alike := get_close_matches(named, [text for _, text in others], n=1, cutoff=0):
                yield Pair(alike[0], as_request(named), Relation.INDEPENDENT)
