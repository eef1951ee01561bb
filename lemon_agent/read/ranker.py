"""A small network that weighs a candidate's features, for facts and passages alike."""

from collections.abc import Mapping, Sequence

import numpy as np

from lemon_agent.core.rows import Array
from lemon_agent.read.candidates import Features


class Ranker:
    """Its arrays hold several networks, whose logits are averaged."""

    def __init__(self, names: Sequence[str], arrays: Mapping[str, Array]) -> None:
        self._names, self._arrays = names, arrays

    def logits(self, features: Features, vectors: Array, query: Array) -> tuple[Array, float]:
        """That each row is needed, and that the query is about anything in the memory at all.

        Two linear terms add how telling a row is as such, and how needy the query.
        """
        arrays, rows = self._arrays, table(features, self._names)
        hidden = np.maximum(rows @ arrays["first"] + arrays["first_bias"], 0)
        hidden = np.maximum(hidden @ arrays["second"] + arrays["second_bias"], 0)
        fit = (hidden @ arrays["out"]).mean(axis=0)[:, 0]
        logits = fit + vectors @ arrays["telling"] + query @ arrays["needy"] + arrays["bias"]
        personal = summary(rows, logits, query) @ arrays["personal"] + arrays["personal_bias"]
        return logits, float(personal)

    def is_broad(self, query: Array) -> bool:
        """Whether it asks about the user as a whole."""
        return bool(query @ self._arrays["broad"] + self._arrays["broad_bias"] > 0)


def summary(rows: Array, logits: Array, query: Array) -> Array:
    """A query and its best candidate, as one vector."""
    best = logits.argmax()
    return np.concatenate([logits[best, None], rows[best], query])


def table(features: Features, names: Sequence[str]) -> Array:
    """A row for each candidate. A feature of the query is one value for them all."""
    columns = np.empty((len(names), len(features["cosine"])), np.float32)
    for column, name in zip(columns, names, strict=True):
        column[:] = features[name]
    return columns.T
