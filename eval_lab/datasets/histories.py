"""Whole histories, labelled in place. `docs/labelling.md` describes the format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from eval_lab.datasets.labelled import files
from eval_lab.seam.memory import ACTS, TOPICS, Speaker
from eval_lab.seam.plumbing import at_line

SELF = "me"
_MESSAGE = re.compile(r"([UB])(?: (\w+)(?: ([\d,]+))?)?: (.+)")
_QUESTION = re.compile(r"\? ([\d,]+|-): (.+)")
_MARK = re.compile(
    r"(\[\[\d[^|\]]*\||\]\](?!\])|\(\((?:quote|fiction|suppose)\||\)\)(?!\))|\{\{|\}\})"
)
_KEY = re.compile(r"\*([^*]+)\*")


@dataclass(frozen=True)
class Span:
    """A fact, or with the topic `junk` or `note` none. What a source does not say is None."""

    id: int = 0
    topic: str | None = None
    subject: str | None = None
    key: str = ""
    passing: bool | None = None
    standing: bool | None = None
    leans: bool | None = None
    replaces: tuple[int, ...] = ()
    repeats: tuple[int, ...] = ()
    extends: tuple[int, ...] = ()

    @property
    def is_fact(self) -> bool:
        return self.topic not in ("junk", "note")


class Piece(NamedTuple):
    """A run of words with one set of labels."""

    text: str
    span: Span | None = None
    voice: str | None = "own"
    named: bool = False  # as the thing to forget


@dataclass(frozen=True)
class Turn:
    speaker: Speaker
    pieces: tuple[Piece, ...]
    act: str = ""
    targets: tuple[int, ...] = ()
    unknown: tuple[str, ...] = ()  # acts, or "facts", that the source does not label

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def spans(self) -> list[tuple[str, Span]]:
        return [(piece.text, piece.span) for piece in self.pieces if piece.span]


class Conversation(NamedTuple):
    at: datetime
    turns: list[Turn]


class Question(NamedTuple):
    text: str
    needs: tuple[int, ...]


@dataclass
class History:
    id: str
    language: str
    conversations: list[Conversation] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def turns(self) -> Iterator[Turn]:
        return (turn for conversation in self.conversations for turn in conversation.turns)


def read(sources: Sequence[str] = ("built-in",), split: str = "train") -> list[History]:
    """Each source is a file, or `built-in` for that split of our own histories."""
    paths = files(sources, f"histories/{split}-*.txt")
    return [history for path in paths for history in _histories(path)]


def parse_turn(line: str) -> Turn:
    match = _MESSAGE.fullmatch(line)
    if not match or match[2] not in (None, "fiction", *ACTS):
        raise ValueError("expected a message such as `U: …`, `B: …` or `U forget 3: …`")
    side, act, targets, text = match.groups("")
    pieces = _pieces(text.replace("\\n", "\n"), "fiction" if act == "fiction" else "own")
    return Turn("user" if side == "U" else "bot", tuple(pieces), act, _ids(targets))


def _histories(path: Path) -> list[History]:
    found: list[History] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        with at_line(path, number):
            if line.startswith("# "):
                user, language = line[2:].split()
                found.append(History(user, language))
            elif line.startswith("= "):
                at = datetime.fromisoformat(line[2:].strip()).replace(tzinfo=UTC)
                found[-1].conversations.append(Conversation(at, []))
            elif question := _QUESTION.fullmatch(line):
                found[-1].questions.append(Question(question[2], _ids(question[1])))
            elif line.strip():
                found[-1].conversations[-1].turns.append(parse_turn(line))
    return found


def _pieces(text: str, usual_voice: str) -> Iterator[Piece]:
    voice, head, named = usual_voice, "", False
    for part in _MARK.split(text):
        is_mark = bool(_MARK.fullmatch(part))
        if is_mark and part.startswith("[["):
            head = part[2:-1]
        elif is_mark and part.startswith("(("):
            voice = part[2:-1]
        elif part == "]]" and head:
            head = ""
        elif part == "))" and voice != usual_voice:
            voice = usual_voice
        elif part == ("}}" if named else "{{"):
            named = not named
        elif head and part:
            yield Piece(_KEY.sub(r"\1", part, count=1), _span(head, part), voice, named)
        elif part:
            yield Piece(part, None, voice, named)
    if head:
        raise ValueError("a span is not closed")


def _span(head: str, words: str) -> Span:
    number, topic, *rest = head.split()
    key = found[1] if (found := _KEY.search(words)) else words
    if topic in ("junk", "note"):
        return Span(int(number), topic, key=key)
    if topic not in TOPICS or not rest:
        raise ValueError(f"span {number} needs one of the topics, and then a subject")
    subject, *flags = rest

    def linked(sign: str) -> tuple[int, ...]:
        return _ids(",".join(flag[1:] for flag in flags if flag[0] == sign))

    return Span(
        int(number),
        topic,
        subject.replace("_", " "),
        key,
        passing="pass" in flags,
        standing=topic == "instructions",
        leans="q" in flags,
        replaces=linked(">"),
        repeats=linked("="),
        extends=linked("+"),
    )


def _ids(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))
