"""Runs the reader's graph on one window of a message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lemon_agent.core.messages import Message
from lemon_agent.core.rows import Array
from lemon_agent.models.parallel import side_by_side
from lemon_agent.models.weights import Part
from lemon_agent.write import spans, windows
from lemon_agent.write.labels import ACTS, BEGINS, FACT, READER_SEGMENTS
from lemon_agent.write.reading import Turn
from lemon_agent.write.secrets import MASK
from lemon_agent.write.spans import Word
from lemon_agent.write.windows import Window

_SUBJECT_WORDS = 5
_GENEROSITY = 3.0


@dataclass(frozen=True)
class Tags:
    """The arrays have a row for each of the window's `words`, and hold probabilities."""

    window: Window
    words: list[Word]
    flags: Array
    topics: Array
    voices: Array
    acts: dict[str, float]
    pointers: Array  # logits over all the tokens read, for the start and the end of the subject
    seen: list[tuple[str, list[Word]]]  # each turn that was read, with its words among those tokens

    def runs(self) -> Iterator[range]:
        """What may be facts, cut generously so that a doubtful one is whole or absent."""
        odds = self.flags[:, FACT] * _GENEROSITY
        inside = odds / (odds + 1 - self.flags[:, FACT])
        inside[spans.beside_secrets(self.window.text, self.words)] = 0
        at_pause = spans.pauses(self.window.text, self.words)
        return spans.likeliest(inside, self.flags[:, BEGINS], at_pause)

    def span(self, run: range) -> tuple[int, int]:
        """Where those words lie in the message."""
        start, end = self.words[run[0]].start, self.words[run[-1]].end
        start, end = spans.trimmed(self.window.text, start, end)
        return start + self.window.shift, end + self.window.shift

    def subject(self, run: range) -> str:
        """The words, in this turn or an earlier one, that name whom `run` is about."""
        starts, ends = self.pointers[run].mean(axis=0)
        _, name = max(
            (starts[first.tokens].max() + ends[last.tokens].max(), text[first.start : last.end])
            for text, words in self.seen
            for place, first in enumerate(words)
            for last in words[place : place + _SUBJECT_WORDS]
        )
        return name.strip()


def tag(
    part: Part, message: Message, window: Window, before: Sequence[Turn], in_play: bool
) -> Tags | None:
    """None if the window holds no token."""
    # A turn is marked with how it found the role-play, which is how the one before left it.
    marks = [before[0].in_play, *(turn.in_play for turn in before[:-1])] if before else []
    turns = [
        turn._replace(in_play=mark) for turn, mark in zip(before, marks, strict=True) if turn.text
    ]
    # To the model, a mask makes all around it look like sample text.
    turns.append(Turn(message.speaker, window.text.replace(MASK, " " * len(MASK)), in_play))
    encodings = [part.encoder.encode(turn.text) for turn in turns]
    *earlier, own = (len(encoding.ids) for encoding in encodings)
    counts = [*windows.shares(message, turns[:-1], earlier), own]

    seen, start = [], 0
    for turn, encoding, count in zip(turns, encodings, counts, strict=True):
        offsets = [(0, 0)] * start + encoding.offsets[len(encoding.ids) - count :]
        seen.append((turn.text, spans.words(turn.text, offsets)))
        start += count
    if not (words := [word for word in seen[-1][1] if word.end > window.lead]):
        return None

    *passed, states = side_by_side([partial(encoding.states, part.layer) for encoding in encodings])
    segments = np.repeat([READER_SEGMENTS[turn.speaker, turn.in_play] for turn in turns], counts)
    ends = [rows[len(rows) - count :] for rows, count in zip(passed, counts, strict=False)]
    flags, topics, voices, pointers, acts = part.graph("tokens")(
        states=states,
        segments=segments[-own:],
        earlier=np.concatenate([states[:0], *ends]),
        earlier_segments=segments[:-own],
        turns_back=np.repeat(np.arange(len(passed), 0, -1), counts[:-1]),
    )
    firsts = [word.tokens[0] - sum(counts[:-1]) for word in words]
    by_act = dict(zip(ACTS, acts.tolist(), strict=True))
    return Tags(
        window, words, flags[firsts], topics[firsts], voices[firsts], by_act, pointers[firsts], seen
    )
