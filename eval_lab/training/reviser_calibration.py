"""Chooses the reviser's thresholds on validation pairs."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from eval_lab.seam.memory import (
    DUPLICATES,
    Array,
    FactRow,
    Part,
    Relation,
    Reviser,
    decide,
    unowned_fact,
)
from eval_lab.training.config import Screen
from eval_lab.training.reviser_pairs import Pair

_THRESHOLDS = np.arange(0.5, 0.99, 0.01).round(2).tolist()
# A merge hides one wording, and a full memory offers far more near misses than validation pairs do.
_SURE_DUPLICATE = 0.75


def calibrate(part: Part, pairs: list[Pair], max_loss_rate: float, screen: Screen | None) -> None:
    @cache
    def row(text: str) -> FactRow:
        return FactRow(unowned_fact(text), part.encoder.encode(text).vector)

    reviser, scores, closeness = Reviser(part), [], []
    for pair in pairs:
        scores.append(reviser.score(*pair.wordings))
        if pair.relation:
            closeness.append(float(np.dot(*map(reviser.subject, map(row, pair.wordings)))))
    part.spec["min_closeness"] = round(float(np.quantile(closeness or [0], 0.002)), 3)
    thresholds = best_thresholds(pairs, scores, max_loss_rate)
    thresholds["duplicate"] = max(thresholds["duplicate"], _SURE_DUPLICATE)
    part.spec["thresholds"] = thresholds
    if screen:
        caught = [
            reviser.screen(*map(row, pair.wordings))
            for pair, chances in zip(pairs, scores, strict=True)
            if pair.relation == Relation.REPLACES == decide(chances, thresholds)
        ]
        part.spec["min_screen"] = round(float(np.quantile(caught or [0], screen.max_miss_rate)), 4)
    part.spec["training"] = {
        f"losing at most {rate:.1%}": rates(pairs, scores, best_thresholds(pairs, scores, rate))
        for rate in sorted({0.005, max_loss_rate, 0.03, 0.05})
    }


def best_thresholds(
    pairs: list[Pair], scores: Sequence[Array] | Array, max_loss_rate: float
) -> dict[str, float]:
    """Catch the most changes and duplicates, while few enough independent facts are lost."""
    truth, table = np.array([pair.relation for pair in pairs]), np.array(scores)
    changes, independent = truth == Relation.REPLACES, truth == Relation.INDEPENDENT

    def merit(thresholds: tuple[float, float]) -> tuple[float, float]:
        replaced = table[:, Relation.REPLACES] >= thresholds[0]
        merged = ~replaced & (table[:, DUPLICATES].sum(axis=1) >= thresholds[1])
        excess = max(0, _share(replaced | merged, independent) - max_loss_rate)
        # A change taken for a duplicate leaves the stale fact and loses the new one.
        caught = _share(replaced, changes) + _share(merged, ~changes & ~independent)
        return -excess, caught - 2 * _share(merged, changes)

    replaces, duplicate = max(product(reversed(_THRESHOLDS), repeat=2), key=merit)
    return {"replaces": replaces, "duplicate": duplicate}


def rates(
    pairs: list[Pair], scores: Sequence[Array] | Array, thresholds: dict[str, float]
) -> dict[str, float]:
    truth = np.array([pair.relation for pair in pairs])
    decided = np.array([decide(row, thresholds) for row in scores])
    return {
        "changes replaced": _share(decided == Relation.REPLACES, truth == Relation.REPLACES),
        "duplicates merged": _share(np.isin(decided, DUPLICATES), np.isin(truth, DUPLICATES)),
        "independent lost": _share(decided != Relation.INDEPENDENT, truth == Relation.INDEPENDENT),
    }


def _share(hits: Array, among: Array) -> float:
    return round(float(hits[among].sum() / max(1, among.sum())), 4)
