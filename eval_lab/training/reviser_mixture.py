"""Draws the reviser's epochs."""

import random
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from eval_lab.seam.memory import REVISION_CANDIDATES, Relation
from eval_lab.training import reviser_histories, reviser_requests
from eval_lab.training.config import Lived, ReviserConfig
from eval_lab.training.loop import some
from eval_lab.training.reviser_data import ReviserData
from eval_lab.training.reviser_pairs import (
    Embed,
    Pair,
    candidates,
    cosines,
    neighbours,
    varied,
    written,
)
from eval_lab.training.roughen import roughened_text

_MAY_BE_DUPLICATE = 0.75
# In a large memory every fact has close neighbours, and in a small one the nearest are far.
_MEMORY_SIZES = (30, 300, 3_000)


class Mixture:
    """`vectors` are the backbone's. `subjects` is asked only once the map has been trained."""

    def __init__(
        self, config: ReviserConfig, data: ReviserData, vectors: Embed, subjects: Embed
    ) -> None:
        self._config, self._data, self._vectors, self._subjects = config, data, vectors, subjects
        self._lived = config.histories or Lived(roughened=0)
        self._invented = reviser_requests.Invented(data.histories)
        self._pairs, self._held_pairs = (
            sorted({pair for history in lives for pair in reviser_histories.pairs(history)})
            for lives in (data.histories, data.held_histories)
        )

    @cached_property
    def texts(self) -> list[str]:
        data = self._data
        rows = [row for rows in (*data.passes, data.held_rows) for row in rows]
        pairs = [*written(rows), *self._pairs, *self._held_pairs]
        groups = [*(pair[:2] for pair in pairs), *data.personas, *data.remarks]
        return sorted({text for group in groups for text in group})

    def related(self, rng: random.Random) -> list[Pair]:
        return [p for p in varied(self._data.passes[0], rng) + self._pairs if p.relation]

    def first_pass(self, rng: random.Random) -> list[Pair]:
        config, lived = self._config, self._lived
        pairs = self._with_personas(varied(self._data.passes[0], rng), rng)
        pairs += [pair for pair in self._pairs if pair.relation] * lived.repeats
        pairs += reviser_histories.crossed(self._data.histories, lived.crossed, rng)
        for history in self._data.histories * lived.repeats:
            pairs += reviser_requests.asked(history, rng)
        pairs += self._invented.draw(lived.requests, rng)
        pairs += reviser_requests.reworded(some(self._data.passes[0], lived.requests, rng), rng)
        pairs += some(self.near_misses, lived.independent, rng)
        pairs += some(self.remarks, config.remarks_per_epoch, rng)
        return [
            Pair(roughened_text(pair.earlier, rng), roughened_text(pair.later, rng), pair.relation)
            if rng.random() < lived.roughened
            else pair
            for pair in pairs
        ]

    def further_pass(
        self, number: int, hardest_first: Callable[[], list[Pair]], rng: random.Random
    ) -> list[Pair]:
        more, passes = self._config.refine[number - 1], self._data.passes
        earlier = [row for rows in passes[:number] for row in rows]
        rows = passes[number] + rng.sample(earlier, round(more.replay * len(earlier)))
        pairs = self._with_personas(varied(rows, rng), rng)
        if half := more.remarks_per_epoch // 2:
            pairs += hardest_first()[:half] + some(hardest_first()[half:], half, rng)
        return pairs

    def neighbours(self, count: int, rng: random.Random) -> list[Pair]:
        """The pairs that the reviser would be given, while memories grow out of anybody's facts."""
        pairs: list[Pair] = []
        while len(pairs) < count:
            [size] = rng.choices(_MEMORY_SIZES, [1 / size for size in _MEMORY_SIZES])
            memory = some(self._known, size, rng)
            pairs += neighbours(memory, self._subjects, REVISION_CANDIDATES)
        return some(pairs, count, rng)

    def validation(self) -> list[Pair]:
        apart = candidates([pair for pair in self._held_pairs if not pair.relation], self._subjects)
        related = [pair for pair in self._held_pairs if pair.relation]
        return written(self._data.held_rows) + related + apart

    @cached_property
    def remarks(self) -> list[Pair]:
        return self._compatible(self._data.remarks)

    @cached_property
    def _known(self) -> list[str]:
        """Nothing that is held out."""
        pairs = [*written(self._data.passes[0]), *self._pairs]
        groups = [*(pair[:2] for pair in pairs), *self._data.remarks]
        return sorted({text for group in groups for text in group})

    @cached_property
    def near_misses(self) -> list[Pair]:
        return candidates([pair for pair in self._pairs if not pair.relation], self._subjects)

    @cached_property
    def _personas(self) -> list[Pair]:
        return self._compatible(self._data.personas)

    def _with_personas(self, pairs: list[Pair], rng: random.Random) -> list[Pair]:
        return pairs + some(self._personas, min(self._config.msc_per_epoch, len(pairs) // 10), rng)

    def _compatible(self, groups: Iterable[Sequence[str]]) -> list[Pair]:
        close = [pair for group in groups for pair in neighbours(group, self._subjects, 2)]
        return [
            pair._replace(relation=Relation.INDEPENDENT)
            for pair, cosine in zip(close, cosines(close, self._vectors), strict=True)
            if cosine <= _MAY_BE_DUPLICATE
        ]
