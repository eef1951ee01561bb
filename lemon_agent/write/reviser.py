"""Says how a new fact relates to those already stored."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from lemon_agent.core import revision
from lemon_agent.core.arguments import now
from lemon_agent.core.facts import wording
from lemon_agent.core.rows import Array, FactRow, Relation, Said
from lemon_agent.core.shelf import Projection, Shelf, highest
from lemon_agent.models.encoder import Opening
from lemon_agent.models.parallel import side_by_side
from lemon_agent.models.weights import Part
from lemon_agent.settings import REVISION_CANDIDATES
from lemon_agent.write.kinship import ONE_AT_A_TIME, are_related, share_a_subject

DUPLICATES = [Relation.SAME, Relation.SAYS_LESS, Relation.SAYS_MORE]
# Chosen on the validation set, where each moves about 1% of the duplicates.
_CLOSE_COSINE, _CLOSE_DUPLICATE = 0.9, 0.6
_LONG_PAIR_TOKENS, _LONG_PAIR_COSINE = 26, 0.8
# On one topic a change is likelier, so it needs less certainty, and rivals are looked at first.
_SAME_TOPIC_REPLACES, _RIVALS_LEAD = 0.8, 0.3
_SURE = 0.97  # enough to overrule the reader, whose topics and subjects are guesses too


class Judge(Protocol):
    def subject(self, row: Said) -> Array:
        """A vector of what the fact is about."""

    def rivals(self, new: FactRow, known: Shelf[FactRow]) -> list[FactRow]:
        """The few facts in `known` that may be related, by their vectors alone."""

    def relation(self, new: FactRow, stored: FactRow, *, new_is_later: bool) -> Relation:
        """What the later of the two does to the earlier."""

    def names(self, words: FactRow, stored: Said) -> float:
        """The chance that a request to forget `words` is about `stored`, and not just like it."""


Pair = tuple[FactRow, FactRow]  # a new fact, and a stored one
Rivals = dict[FactRow, list[FactRow]]  # for each new fact, the stored ones that may be related
Relations = dict[FactRow, dict[FactRow, Relation]]


class Verdicts:
    """The relations of one message's facts: looked for under a lock, and judged outside it."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._found: dict[tuple[FactRow, str, str], Relation] = {}

    def rivals(self, facts: Iterable[FactRow], known: Shelf[FactRow]) -> Rivals:
        return {new: self._rivals(new, known) for new in facts}

    def open_pairs(self, rivals: Rivals) -> list[Pair]:
        pairs = [(new, stored) for new in rivals for stored in rivals[new]]
        return [pair for pair in pairs if _key(*pair) not in self._found]

    def settle(self, rivals: Rivals) -> None:
        def judged(new: FactRow, stored: FactRow) -> Relation:
            later = revision.is_later(new.fact, stored.fact, now())
            return self._judge.relation(new, stored, new_is_later=later)

        pairs = self.open_pairs(rivals)
        relations = side_by_side([partial(judged, *pair) for pair in pairs])
        self._found.update(zip((_key(*pair) for pair in pairs), relations, strict=True))

    def relations(self, rivals: Rivals) -> Relations:
        """For each new fact, the stored ones that are related. No pair may be open."""
        return {
            new: {old: found for old in rivals[new] if (found := self._found[_key(new, old)])}
            for new in rivals
        }

    def _rivals(self, new: FactRow, known: Shelf[FactRow]) -> list[FactRow]:
        if repeated := revision.identical(new, known)[:1]:
            self._found[_key(new, repeated[0])] = Relation.SAME
            return repeated
        if not known or new.fact.pinned:
            return []
        rivals = self._judge.rivals(new, known)
        return [stored for stored in rivals if not stored.fact.has_expired(new.fact.said_at)]


def _key(new: FactRow, stored: FactRow) -> tuple[FactRow, str, str]:
    return new, stored.id, stored.wording


class Reviser:
    """Finds the stored facts on the same subject, and reads each beside the new one."""

    def __init__(self, part: Part) -> None:
        self._part = part
        self._subjects: WeakKeyDictionary[Said, Array] = WeakKeyDictionary()

    def rivals(self, new: FactRow, known: Shelf[FactRow]) -> list[FactRow]:
        closeness = known.products(self.subject, self.subject(new))
        if new.fact.topic in ONE_AT_A_TIME:
            closeness[list(known.places(_topic, new.fact.topic))] += _RIVALS_LEAD
        places = highest(closeness, REVISION_CANDIDATES)
        return [known.rows[p] for p in places if closeness[p] >= self._part.spec["min_closeness"]]

    def relation(self, new: FactRow, stored: FactRow, *, new_is_later: bool) -> Relation:
        self._opening(new.wording)  # at hand now, and wanted by later facts
        earlier, later = (stored, new) if new_is_later else (new, stored)
        if not self._passes_screen(earlier, later):
            return Relation.INDEPENDENT
        return decide(self.score(earlier.wording, later.wording), self._thresholds(new, stored))

    def subject(self, row: Said) -> Array:
        """Trained so that "I'm single" lies near "my wife and I", unlike the stored vectors."""
        if (vector := self._subjects.get(row)) is None:
            vector = self._subjects[row] = self._part.graph("subject")(vector=row.vector)[0]
        return vector

    def names(self, words: FactRow, stored: Said) -> float:
        return float(self.score(stored.wording, as_request(words.wording))[DUPLICATES].sum())

    def screen(self, earlier: FactRow, later: FactRow) -> float:
        """From their vectors alone, the probability that reading the pair finds a relation."""
        [chance] = self._part.graph("screen")(
            vector=self.subject(earlier),
            other=self.subject(later),
            stored=np.stack([earlier.vector, later.vector]),
        )
        return float(chance)

    def score(self, earlier: str, later: str) -> Array:
        """The probability of each `Relation`."""
        pair = [self._opening(earlier), self._opening(later)]
        states = np.concatenate([side.states for side in pair])
        segments = pair_segments(pair[0].ids, pair[1].ids)
        return self._part.graph("pair")(states=states, segments=segments)[0]

    def _opening(self, text: str) -> Opening:
        return self._part.encoder.opening(text, self._part.layer)

    def _passes_screen(self, earlier: FactRow, later: FactRow) -> bool:
        floor = self._part.spec.get("min_screen")  # weights may have been trained without one
        return floor is None or self.screen(earlier, later) >= floor

    def _vector(self, text: str) -> Array:
        return self._part.encoder.encode(text).vector

    def _thresholds(self, new: FactRow, stored: FactRow) -> dict[str, float]:
        """A merge hides one wording, so the more the two differ, the surer it must be."""
        thresholds, cosine = dict(self._part.spec["thresholds"]), new.vector @ stored.vector
        tokens = sum(len(self._opening(wording(e.fact)).ids) for e in (new, stored))
        if not share_a_subject(new.fact, stored.fact, self._vector):
            return {"replaces": np.inf, "duplicate": _SURE}  # "my boy" may yet be "my son"
        if stored.fact.topic in (new.fact.topic, "other"):  # as `bot_persona` and format 1 have
            thresholds["replaces"] = min(thresholds["replaces"], _SAME_TOPIC_REPLACES)
        elif not are_related(new.fact.topic, stored.fact.topic):
            thresholds["replaces"] = max(thresholds["replaces"], _SURE)
        if cosine >= _CLOSE_COSINE:
            thresholds["duplicate"] = min(thresholds["duplicate"], _CLOSE_DUPLICATE)
        elif tokens > _LONG_PAIR_TOKENS and cosine < _LONG_PAIR_COSINE:
            thresholds["duplicate"] = np.inf  # long remarks on one subject look alike to the model
        return thresholds


def _topic(row: FactRow) -> list[str]:
    return [row.fact.topic]


def pair_segments(earlier: Sequence[int], later: Sequence[int]) -> Array:
    """Marks each token with its side, and with whether the other side has it too."""
    marks = [int(token in later) for token in earlier] + [2 + (token in earlier) for token in later]
    return np.array(marks, dtype=np.int64)


def as_request(words: str) -> str:
    """How the model tells the name of something to forget from a statement."""
    return f"forget: {words}"


def decide(scores: Array, thresholds: dict[str, float]) -> Relation:
    """In doubt, independent: retiring a true fact is the worse error."""
    if scores[Relation.REPLACES] >= thresholds["replaces"]:
        return Relation.REPLACES
    if scores[DUPLICATES].sum() >= thresholds["duplicate"]:
        return DUPLICATES[scores[DUPLICATES].argmax()]
    return Relation.INDEPENDENT


class CosineRule:
    """The paper's rule: a fact replaces its nearest neighbour if the two are close enough."""

    def __init__(self, embed: Projection, threshold: float) -> None:
        self._embed, self._threshold = embed, threshold

    def subject(self, row: Said) -> Array:
        return self._embed(row)

    def rivals(self, new: FactRow, known: Shelf[FactRow]) -> list[FactRow]:
        cosines = known.products(self._embed, self._embed(new))
        return [known.rows[int(cosines.argmax())]] if cosines.max() >= self._threshold else []

    def relation(self, new: FactRow, stored: FactRow, *, new_is_later: bool) -> Relation:
        return Relation.REPLACES

    def names(self, words: FactRow, stored: Said) -> float:
        return float(words.vector @ stored.vector)
