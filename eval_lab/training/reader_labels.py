"""Turns runs of labelled turns into rows of tokens, each with its inputs and its targets."""

import random
from collections.abc import Iterable, Sequence

import numpy as np

from eval_lab.datasets.histories import SELF, Span, Turn
from eval_lab.seam.memory import (
    ABOUT_OTHER,
    ACTS,
    BEGINS,
    FACT,
    FLAGS,
    LEANS,
    NAMED,
    PASSING,
    READER_SEGMENTS,
    READER_TURNS,
    STANDING,
    TOPICS,
    VOICES,
    Array,
)
from eval_lab.training.frozen import tokenised

UNKNOWN, ROW_TOKENS = -1, 160
TOKEN = np.dtype(
    [
        ("id", np.int32),
        ("segment", np.int8),
        ("turn", np.int16),  # UNKNOWN for padding
        ("flags", np.int8, len(FLAGS)),
        ("topic", np.int8),
        ("voice", np.int8),
        ("subject", np.int16, 2),  # the places of the first and last token of its words
        ("span_length", np.int16),
        ("acts", np.int8, len(ACTS)),  # on a turn's first token
    ]
)
_OPEN_ROWS = 8


def packed(
    runs: Iterable[Sequence[Turn]], backbone: str, rng: random.Random | None = None
) -> Array:
    """Full rows of runs, whose turns are numbered too far apart for one run to see another."""
    rows: list[Array] = []
    filled: list[int] = []
    for run in runs:
        while sum(len(tokenised(backbone, turn.text)) for turn in run) > ROW_TOKENS:
            run = run[1:]
        if not run:
            continue
        tokens = _labelled(run, backbone, rng)
        latest = range(max(0, len(rows) - _OPEN_ROWS), len(rows))
        number = next((n for n in latest if filled[n] + len(tokens) <= ROW_TOKENS), len(rows))
        if number == len(rows):
            rows.append(_blank(ROW_TOKENS))
            filled.append(0)
        row, start = rows[number], filled[number]
        tokens["turn"] += row["turn"].max() + READER_TURNS + 1
        tokens["subject"] += start * (tokens["subject"] != UNKNOWN)
        row[start : start + len(tokens)] = tokens
        filled[number] += len(tokens)
    return np.array(rows, TOKEN)


def _blank(count: int) -> Array:
    tokens = np.full(count * TOKEN.itemsize, UNKNOWN, np.int8).view(TOKEN)
    tokens["id"] = tokens["segment"] = 0
    return tokens


def _labelled(run: Sequence[Turn], backbone: str, rng: random.Random | None) -> Array:
    """With `rng`, the mark of a role-play is at times wrong, as it will be in use."""
    encodings = [tokenised(backbone, turn.text) for turn in run]
    turns = np.repeat(np.arange(len(run)), list(map(len, encodings)))
    starts, ends = np.concatenate([encoding.offsets for encoding in encodings]).T

    def places(turn: int, start: int, end: int) -> Array:
        return np.flatnonzero((turns == turn) & (ends > start) & (starts < end) & (ends > starts))

    def named(words: str, turn: int, before: int) -> Sequence[int]:
        for earlier in range(turn, max(-1, turn - READER_TURNS - 1), -1):
            text = run[earlier].text.lower()[: before if earlier == turn else None]
            if (start := text.rfind(words.lower())) >= 0:
                return places(earlier, start, start + len(words))[[0, -1]].tolist()
        return UNKNOWN, UNKNOWN

    tokens = _blank(len(turns))
    tokens["id"], tokens["turn"] = [id_ for found in encodings for id_ in found.ids], turns
    # With neither the mark nor the opening in view, plain facts would come to look like fiction.
    shows_opening = any(turn.act == "play" for turn in run)
    flags, is_marked = tokens["flags"], not (rng and shows_opening) or rng.random() < 0.6
    for number, turn in enumerate(run):
        follows_play = number > 0 and run[number - 1].act in ("play", "fiction")
        in_play = (follows_play or turn.act in ("fiction", "endplay")) and is_marked
        if rng and turn.speaker == "user" and not turn.act and rng.random() < 0.004:
            in_play = True
        tokens["segment"][turns == number] = READER_SEGMENTS[turn.speaker, in_play]
        acts = [UNKNOWN if act in turn.unknown else act == turn.act for act in ACTS]
        tokens["acts"][turns.searchsorted(number)] = acts
        if "facts" in turn.unknown:
            continue
        end = 0
        for piece in turn.pieces:
            start, end = end, end + len(piece.text)
            # A token that straddles two pieces goes to the one with a label.
            own = places(number, start, end)
            if not (piece.span or piece.named):
                own = own[flags[own, FACT] == UNKNOWN]
            flags[own, FACT] = 0
            flags[own, NAMED] = piece.named if turn.act == "forget" else UNKNOWN
            tokens["voice"][own] = VOICES.index(piece.voice) if piece.voice else UNKNOWN
            if piece.span and piece.span.is_fact and len(own):
                _label(tokens, own, piece.span)
                if piece.span.subject not in (None, SELF):
                    tokens["subject"][own] = named(piece.span.subject or "", number, end)
    return tokens


def _label(tokens: Array, own: Array, span: Span) -> None:
    about_other = None if span.subject is None else span.subject != SELF
    flags = {PASSING: span.passing, STANDING: span.standing, LEANS: span.leans}
    for flag, value in {**flags, ABOUT_OTHER: about_other, FACT: True, BEGINS: False}.items():
        tokens["flags"][own, flag] = UNKNOWN if value is None else value
    tokens["flags"][own[0], BEGINS] = 1
    tokens["topic"][own] = TOPICS.index(span.topic) if span.topic else UNKNOWN
    tokens["span_length"][own] = len(own)
