"""A pair of statements, and the ways to find those that are worth training on."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from eval_lab.datasets.labelled import Revision
from eval_lab.seam.memory import REVISION_CANDIDATES, Relation, unpunctuated

Embed = Callable[[Iterable[str]], Tensor]  # a unit vector for each text

_MIRRORED = {Relation.SAYS_MORE: Relation.SAYS_LESS, Relation.SAYS_LESS: Relation.SAYS_MORE}


class Pair(NamedTuple):
    earlier: str
    later: str
    relation: Relation | None  # None where only a model can say

    @property
    def wordings(self) -> tuple[str, str]:
        return unpunctuated(self.earlier), unpunctuated(self.later)

    def mirrored(self) -> "Pair":
        relation = self.relation and _MIRRORED.get(self.relation, self.relation)
        return Pair(self.later, self.earlier, relation)


def written(rows: list[Revision]) -> list[Pair]:
    return [Pair(row.old, text, relation) for row in rows for text, relation in row.statements()]


def varied(rows: list[Revision], rng: random.Random) -> list[Pair]:
    """Each statement once: at times against a paraphrase of the old fact, or in reverse order."""
    pairs = []
    for row in rows:
        for text, relation in row.statements():
            paraphrases = [other for other in row.duplicate if other != text]
            old = rng.choice(paraphrases) if paraphrases and rng.random() < 0.35 else row.old
            pair = Pair(old, text, relation)
            pairs.append(pair.mirrored() if rng.random() < 0.3 else pair)
            if relation == Relation.SAYS_MORE:
                pairs.append(pairs[-1].mirrored())
    return pairs


def neighbours(texts: Sequence[str], embed: Embed, count: int) -> Iterator[Pair]:
    """Each text after its closest earlier ones, as a growing memory would pair them."""
    if len(texts) > 1:
        cosines = (vectors := embed(texts)) @ vectors.T
        _, closest = (cosines + 2).tril(-1).topk(min(count, len(texts)))
        for later, places in enumerate(closest.tolist()):
            yield from (Pair(texts[place], texts[later], None) for place in places if place < later)


def candidates(pairs: Sequence[Pair], embed: Embed) -> list[Pair]:
    """For each later statement, only the pairs that the reviser would be given."""
    found: dict[str, list[Pair]] = defaultdict(list)
    for _, pair in sorted(zip(cosines(pairs, embed), pairs, strict=True), reverse=True):
        found[pair.later].append(pair)
    return [pair for closest in found.values() for pair in closest[:REVISION_CANDIDATES]]


def cosines(pairs: Sequence[Pair], embed: Embed) -> list[float]:
    if not pairs:
        return []
    earlier, later = embed(p.earlier for p in pairs), embed(p.later for p in pairs)
    return (earlier * later).sum(dim=1).tolist()
