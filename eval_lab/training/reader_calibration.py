"""Chooses the reader's thresholds, on the int8 graph and on validation data."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from eval_lab.datasets import histories
from eval_lab.metrics import classification
from eval_lab.seam.memory import ACTS, FACT, ContextReader, Message, Part, Turn
from eval_lab.training.reader_data import ReaderData, Run

_THRESHOLDS = np.arange(0.4, 0.91, 0.05).round(2).tolist()
_FIXED = {**dict.fromkeys(ACTS, 0.5), "passing": 0.5, "fiction": 0.5}
_MIN_ERASE, _MAX_ERASE, _ERASE_RATE = 0.9, 0.98, 0.0005


class Scored(NamedTuple):
    turn: histories.Turn
    facts: list[tuple[str, float]]
    acts: dict[str, float]


def calibrate(part: Part, data: ReaderData, max_request_rate: float) -> None:
    part.spec["thresholds"] = thresholds = {**_FIXED, "fact": 0.0, "erase": 1.0}
    sittings = [c.turns for history in data.held_histories for c in history.conversations]
    lived, chats, asked, talk = (
        list(_scored(ContextReader(part), runs))
        for runs in (sittings, data.held_chats, data.held_requests, data.held_ordinary)
    )
    figures = {t: _figures(lived, chats, asked, t) for t in _THRESHOLDS}
    quiet = [t for t in _THRESHOLDS if figures[t]["requests stored"] <= max_request_rate]

    def merit(threshold: float) -> float:
        found = figures[threshold]
        return found["facts found"] - found["junk stored"] - found["strays"] + found["turn F1"]

    thresholds["fact"] = max(quiet or _THRESHOLDS[-1:], key=merit)
    harmless = [one.acts["forget"] for one in (*chats, *asked, *talk)] or [0]
    erase = np.clip(np.quantile(harmless, 1 - _ERASE_RATE), _MIN_ERASE, _MAX_ERASE)
    thresholds["erase"] = round(float(erase), 3)
    shown = sorted({0.4, 0.5, 0.7, thresholds["fact"]})
    part.spec["training"] = {
        "by threshold": {t: figures[t] for t in shown},
        "acts": {
            act: classification(
                np.array([one.turn.act == act for one in lived]),
                np.array([one.acts[act] >= thresholds[act] for one in lived]),
            )
            for act in ACTS
        },
    }


def _scored(reader: ContextReader, runs: Sequence[Run]) -> Iterator[Scored]:
    """Each turn after those before it, with a role-play on where the labels say so."""
    for run in tqdm(runs, desc="validation", mininterval=2, leave=False):
        earlier: list[Turn] = []
        for turn in run:
            tagged = reader.tags(Message(turn.speaker, turn.text), earlier)
            facts = [
                (turn.text[slice(*tags.span(words))], float(tags.flags[words, FACT].mean()))
                for tags in tagged
                for words in tags.runs()
            ]
            is_users = turn.speaker == "user" and tagged
            yield Scored(turn, facts, tagged[0].acts if is_users else dict.fromkeys(ACTS, 0.0))
            earlier.append(Turn(turn.speaker, turn.text, turn.act in ("play", "fiction")))


def _figures(
    lived: list[Scored], chats: list[Scored], asked: list[Scored], threshold: float
) -> dict[str, float]:
    """A stray is a stored span that is labelled neither as a fact nor as junk."""

    def stored(one: Scored) -> str:
        return "\n".join(text for text, chance in one.facts if chance >= threshold)

    spans = [(span, span.key in stored(one)) for one in lived for _, span in one.turn.spans()]
    truth = np.array([bool(one.turn.spans()) for one in chats], dtype=bool)
    found = np.array([bool(stored(one)) for one in chats], dtype=bool)
    shares = {
        "facts found": [is_stored for span, is_stored in spans if span.is_fact],
        "junk stored": [is_stored for span, is_stored in spans if span.topic == "junk"],
        "strays": [
            not any(span.key in text for _, span in one.turn.spans())
            for one in lived
            for text, chance in one.facts
            if chance >= threshold
        ],
        "requests stored": [bool(stored(one)) for one in asked],
    }
    return {
        **{name: round(float(np.mean(hits or [False])), 4) for name, hits in shares.items()},
        "turn F1": classification(truth, found)["F1"] if chats else 0,
    }
