"""Retypes clean conversations as people type: no capitals, no punctuation, a slip of the finger."""

import random
import re
from collections.abc import Callable
from dataclasses import replace

from eval_lab.datasets.histories import Piece, Turn

_SHORT = {"you": "u", "your": "ur", "are": "r", "please": "pls", "because": "cos", "with": "w"}


def roughened(turns: list[Turn], rng: random.Random) -> list[Turn]:
    """One typist's habits, on the user's messages."""

    def slip(word: re.Match[str]) -> str:
        letters, place = word[0], rng.randrange(1, len(word[0]) - 2)
        typed = rng.choice(["", letters[place] * 2, letters[place + 1] + letters[place]])
        return letters[:place] + typed + letters[place + 1 :] if rng.random() < 0.1 else letters

    gap = rng.choice([" ", " ", ""])
    habits: list[tuple[float, Callable[[str], str]]] = [
        (0.4, lambda text: re.sub(r"[a-z]{5,}", slip, text)),
        (0.2, lambda text: re.sub(r"[a-z]+", lambda word: _SHORT.get(word[0], word[0]), text)),
        (0.7, str.lower),
        (0.02, str.upper),
        (0.6, lambda text: re.sub(r"(?<=\w)['’](?=\w)", "", text)),
        (0.7, lambda text: re.sub(r"[.,!?;](?=\s|$)", "", re.sub(r"[，。！？；]", gap, text))),
    ]
    chosen = [habit for chance, habit in habits if rng.random() < chance]

    def retyped(turn: Turn) -> Turn:
        pieces = turn.pieces
        for habit in chosen:
            pieces = tuple(piece._replace(text=habit(piece.text)) for piece in pieces)
        rough = replace(turn, pieces=pieces)
        return rough if rough.text.strip() else turn

    return [retyped(turn) if turn.speaker == "user" else turn for turn in turns]


def roughened_text(text: str, rng: random.Random) -> str:
    return roughened([Turn("user", (Piece(text),))], rng)[0].text


def tidied(turns: list[Turn]) -> list[Turn]:
    """The other way, since a history's writer who types roughly never says a fact cleanly."""

    def retyped(turn: Turn) -> Turn:
        texts = [re.sub(r"\bi\b", "I", re.sub(r"\bim\b", "I'm", p.text)) for p in turn.pieces]
        texts[0] = texts[0][:1].upper() + texts[0][1:]
        pieces = [piece._replace(text=text) for piece, text in zip(turn.pieces, texts, strict=True)]
        if (last := turn.text[-1]).isalnum():
            pieces.append(
                pieces[-1]._replace(text="." if last.isascii() else "。", span=None, named=False)
            )
        return replace(turn, pieces=tuple(pieces))

    return [retyped(turn) for turn in turns]
