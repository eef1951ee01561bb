"""Context-persona matching (CPM): how well each stored fact fits a conversation."""

from collections.abc import Sequence

import numpy as np

from lemon_agent.facts import wording
from lemon_agent.models.encoder import Array
from lemon_agent.models.weights import Part
from lemon_agent.read import lexical
from lemon_agent.rows import Entry, Projection
from lemon_agent.settings import DENSE_CANDIDATES, LEXICAL_CANDIDATES, Settings

CONTEXT_TURNS = 3
_LATEST_CHARS, _EARLIER_CHARS, _OLDER_CHARS = 800, 160, 600

# What the calibration weighs. The lexical features come last, so that they can be left off.
DENSE_FEATURES = ("cpm", "cosine", "need", "is_bot")
LEXICAL_FEATURES = ("latest_rarest", "latest_all", "older_rarest", "older_all")


class Matcher:
    def __init__(self, part: Part, settings: Settings) -> None:
        self._part, self._settings = part, settings
        self.personas = Projection(lambda entry: part.graph("persona")(vector=entry.vector)[0])

    def rank(self, context: Sequence[str], entries: Sequence[Entry]) -> list[tuple[Entry, float]]:
        """The candidates among `entries`, best first, with scores from 0 to 1."""
        if not entries:
            return []
        candidates, features = self.features(context, entries)
        scores = np.clip(self._score(features), 0, 1)
        return [(candidates[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")]

    def features(
        self, context: Sequence[str], entries: Sequence[Entry]
    ) -> tuple[list[Entry], dict[str, Array]]:
        """Dense search and shared words pick the candidates; the CPM reads only those."""
        turns = recent_turns(context)
        encodings = [self._part.encoder.encode(turn) for turn in turns]
        features = {"cosine": np.array([entry.vector for entry in entries]) @ encodings[0].vector}
        chosen = np.argsort(-features["cosine"])[:DENSE_CANDIDATES]
        if self._settings.lexical:
            texts, rarity = [wording(entry.fact) for entry in entries], self._part.spec["rarity"]
            # Older turns count against a fact: the conversation has already covered it.
            older = " ".join(context[:-CONTEXT_TURNS])[-_OLDER_CHARS:]
            overlaps = [lexical.overlap(query, texts, rarity) for query in (turns[0], older)]
            features |= zip(LEXICAL_FEATURES, np.hstack(overlaps).T, strict=True)
            chosen = np.union1d(chosen, np.argsort(-features["latest_all"])[:LEXICAL_CANDIDATES])

        candidates = [entries[index] for index in chosen]
        features = {name: values[chosen] for name, values in features.items()}
        if self._settings.rerank:
            states = [encoding.states[self._part.layer] for encoding in encodings]
            vector, need = self._part.graph("context")(
                states=np.concatenate(states), segments=turn_segments(list(map(len, states)))
            )
            features["cpm"] = self.personas(candidates) @ vector
            # The log of a probability: it silences a context that needs no fact, and lifts none.
            features["need"] = np.full(len(chosen), -np.logaddexp(0, -need))
            features["is_bot"] = np.array([entry.fact.speaker == "bot" for entry in candidates])
        return candidates, features

    def _score(self, features: dict[str, Array]) -> Array:
        if not self._settings.rerank:
            return np.maximum(features["cosine"], features.get("latest_rarest", 0))
        if self._settings.paper_rules:
            return features["cpm"]
        weights = self._part.spec["calibration"]["lexical" if self._settings.lexical else "dense"]
        logits = weights["bias"] + sum(weights[name] * values for name, values in features.items())
        return 1 / (1 + np.exp(-logits))


def recent_turns(context: Sequence[str]) -> list[str]:
    """The turns that the matcher reads, latest first."""
    latest, *earlier = reversed(context[-CONTEXT_TURNS:])
    return [_ends(latest, _LATEST_CHARS), *(_ends(turn, _EARLIER_CHARS) for turn in earlier)]


def turn_segments(lengths: Sequence[int]) -> Array:
    """Marks each token with how many turns ago it was said."""
    return np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)


def _ends(text: str, limit: int) -> str:
    """A long message has its request at the start or the end, around whatever was pasted."""
    text = text.strip()
    return text if len(text) <= limit else f"{text[: limit // 2]} {text[-limit // 2 :]}"
