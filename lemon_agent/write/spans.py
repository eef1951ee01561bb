"""From the reader's labels for tokens to runs of whole words."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lemon_agent.core.facts import Span
from lemon_agent.core.rows import Array
from lemon_agent.write import clauses
from lemon_agent.write.secrets import MASK

# Two letters of one word, in a script that puts spaces between its words.
_WITHIN_WORD = re.compile(r"(?:[^\W\u3040-\u9fff]|['’-]){2}|\d[.,:]|[.,:]\d")
_OUTSIDE, _FIRST, _INSIDE = range(3)
# From the state of one word, by row, to that of the next. Chosen on the validation histories.
_COSTS = np.array([[0, 0, np.inf], [0, 0, 0], [0, 0, 0]])
_MID_PHRASE_COSTS = np.array([[0, 0, 0], [3, 3, 0], [3, 3, 0]])
_PAUSE = re.compile(
    r"(?<=[,.;:!?)\]\n，。；：！？、）])|(?<=[^\x00-\u2fff] )|\s*(?:[^\w\s'’$£€-]|(?:and|but|so)\b)"
)
_NEW_SENTENCE = re.compile(r"(?<=[.!?] )|(?<=[。！？\n])|(?<=[^\x00-\u2fff] )(?=[\u4e00-\u9fff])")
_LOOSE_ENDS = " \t\n,;:，；：、—–-"
_LEAD_IN = re.compile(
    r"[\s,.;:!?，。；：！？、)）\]>*•・—–-]*(?:(?:hi|hey|hello)[ ,!]+(?=(?:im?|my)\b))?",
    re.IGNORECASE,
)
_FULL_STOP = re.compile(r"[.!。！]*")


class Word(NamedTuple):
    start: int
    end: int
    tokens: range


def words(text: str, offsets: Sequence[Span]) -> list[Word]:
    found: list[Word] = []
    for token, (start, end) in enumerate(offsets):
        if end <= start:
            continue
        if found and (start < found[-1].end or _joins(text, found[-1].end, start)):
            first = found.pop()
            found.append(Word(first.start, end, range(first.tokens.start, token + 1)))
        else:
            found.append(Word(start, end, range(token, token + 1)))
    return found


def pauses(text: str, found: Sequence[Word]) -> Array:
    """For each word, whether the text shows that a new thought may start there."""
    starts = [word.start for word in found]
    breaks = {clause.start for clause in clauses.split(text)}
    return np.array([at in breaks or bool(_PAUSE.match(text, at)) for at in starts])


def beside_secrets(text: str, found: Sequence[Word]) -> Array:
    """For each word, whether its clause holds a masked secret."""
    split = clauses.split(text) if MASK in text else []
    masked = [clause for clause in split if MASK in text[clause.start : clause.end]]
    return np.array([any(c.start <= word.start < c.end for c in masked) for word in found])


def likeliest(inside: Array, begins: Array, at_pause: Array) -> Iterator[range]:
    """The runs of words that best fit both chances (Viterbi).

    A run can open only where one is likely to begin, so that "I don't" stays on "like olives",
    and it costs more to end one in the middle of a phrase.
    """
    chances = np.column_stack([1 - inside, inside * begins, inside * (1 - begins)])
    best, steps = np.array([0, -np.inf, -np.inf]), []
    for row, is_pause in zip(np.log(chances + 1e-6), at_pause, strict=True):
        ways = best[:, None] - _COSTS - (0 if is_pause else _MID_PHRASE_COSTS)
        steps.append(ways.argmax(axis=0).tolist())
        best = ways.max(axis=0) + row
    state, end = int(best.argmax()), len(steps)
    runs = []
    for place in reversed(range(len(steps))):
        if state == _FIRST:
            runs.append(range(place, end))
        if state != _INSIDE:
            end = place
        state = steps[place][state]
    return reversed(runs)


def marked(text: str, found: Sequence[Word], chances: Array, floor: float) -> range:
    """The words over `floor` in the one sentence that has most of them, and doubtful neighbours."""
    sentences = np.cumsum([bool(_NEW_SENTENCE.match(text, word.start)) for word in found])
    chances = chances * (sentences == np.bincount(sentences, chances * (chances >= floor)).argmax())
    doubtful = [run for is_in, run in stretches((chances >= floor / 5).tolist()) if is_in]
    runs = [run for run in doubtful if chances[run].max() >= floor]
    return range(runs[0].start, runs[-1].stop) if runs else range(0)


def stretches(labels: Sequence[int]) -> Iterator[tuple[int, range]]:
    """Each run of one label."""
    start = 0
    for label, run in groupby(labels):
        yield label, range(start, start := start + len(list(run)))


def trimmed(text: str, start: int, end: int) -> Span:
    """Without a bullet, greeting or comma around it, and with the full stop that closes it."""
    start = min(end, _LEAD_IN.match(text, start).end())  # type: ignore[union-attr]
    end = start + len(text[start:end].rstrip(_LOOSE_ENDS))
    return start, _FULL_STOP.match(text, end).end()  # type: ignore[union-attr]


def _joins(text: str, end: int, start: int) -> bool:
    return end == start and bool(_WITHIN_WORD.fullmatch(text, end - 1, end + 1))
