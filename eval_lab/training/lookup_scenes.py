"""Scenes for looking things up: in two friends' chat, in long replies, and across two messages."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from eval_lab.datasets import lookups, msc
from eval_lab.datasets.dialogue import Dialogue, Turn
from eval_lab.seam.memory import passages
from eval_lab.training.matcher_data import NAMES
from eval_lab.training.ranker_data import START, Stage
from eval_lab.training.scenes import Ask, Line, Scene, Stated

_PAIRS_TOGETHER = 7
_DAYS = ("{0.day} {0:%B}, {0.year}", "{0:%B} {0.day}, {0.year}", "{0:%d.%m.%Y}")
_END = START + timedelta(200)
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our|im)\b", re.IGNORECASE)


def friends(root: Path, rng: random.Random, rounds: int) -> Iterator[Scene]:
    """Several pairs' sessions as one long chat. In every other round a sentence is a message."""
    questions, sessions = lookups.about_msc(), defaultdict(list)
    for dialogue in msc.read(root, "valid"):
        sessions[dialogue.id].append(dialogue)
    pairs = [pair for pair in questions if len(sessions[pair]) == 4]
    for round_ in range(rounds):
        rng.shuffle(pairs)
        for first in range(0, len(pairs), _PAIRS_TOGETHER):
            scene, names = (
                Scene([], []),
                dict(zip(("user", "bot"), rng.sample(NAMES, 2), strict=True)),
            )
            for pair in pairs[first : first + _PAIRS_TOGETHER]:
                times = sorted(START + timedelta(rng.uniform(0, 200)) for _ in sessions[pair])
                turns = [
                    _session(dialogue, at, names, rng, in_pieces=round_ % 2 == 1)
                    for dialogue, at in zip(sessions[pair], times, strict=True)
                ]
                scene.lines += [line for session in turns for turn in session for line in turn]
                for text, places in questions[pair]:
                    needs = [[(line, line.whole) for line in turns[s - 1][t]] for s, t in places]
                    asked = _filled(text, names, times[places[0][0] - 1], rng, len(places) == 1)
                    asked = _to_the_bot(asked, names) if round_ % 3 == 2 else asked
                    scene.asks.append(Ask("friends", pair, [asked], _END, needs))
            yield scene


def replies(root: Path, stage: Stage, rounds: int) -> Iterator[Scene]:
    """Questions about what an assistant once wrote, and as many new tasks."""
    questions = lookups.about_oasst(root)
    for _ in range(rounds if questions else 0):
        scene, lines = Scene(stage.filler("en", START, _END), []), {}
        for text, prompt, reply, key in questions:
            if reply not in lines:
                at = START + timedelta(stage.rng.uniform(0, 200))
                lines[reply] = Line("bot", reply, at)
                scene.lines += [Line("user", prompt, at), lines[reply]]
            start = reply.casefold().index(key.casefold())
            need = [(lines[reply], (start, start + len(key)))]
            scene.asks.append(Ask("replies", reply, [text], _END, [need]))
        scene.asks += stage.unrelated("en", "", _END, len(questions))
        yield scene


def circles(stage: Stage, count: int) -> Iterator[Scene]:
    """A user tells of a few people and events, one detail at a time."""
    parts, rng = lookups.circles(), stage.rng
    for number in range(count):
        language = rng.choice(["zh", "zh", "en"])
        lines: list[Line] = []
        words, told = parts[language], []
        size = rng.choice((1, 1, 2, 4))
        for kind, whom in (("person", "people"), ("event", "events")):
            values = [rng.sample(detail["values"], size) for detail in words[kind]]
            for index, subject in enumerate(rng.sample(words[whom], size)):
                details = []
                for detail, drawn in zip(words[kind], values, strict=True):
                    text = _put(rng.choice(detail["says"]), subject, drawn[index])
                    facts = [Stated((0, len(text)))] * (rng.random() < 0.6)
                    at = START + timedelta(hours=len(lines) * (number % 2 * 9 + 0.1))
                    lines.append(Line("user", text, at, facts))
                    details.append((detail, drawn[index], lines[-1]))
                told.append((subject, details))
        asks = [_about_circle(words, told, rng)._replace(key=str(number)) for _ in range(8)]
        yield Scene(
            [*lines, *(stage.filler(language, START, _END) if number % 3 == 0 else [])], asks
        )


def _about_circle(words: Mapping[str, Any], told: Sequence[Any], rng: random.Random) -> Ask:
    def question(*, by_detail: bool) -> tuple[str, list[Line]]:
        subject, details = rng.choice(told)
        (asked, _, answer), (known, value, clue) = rng.sample(details, 2)
        if by_detail:
            return _put(rng.choice(asked["asks"]), _put(rng.choice(known["known"]), "", value)), [
                answer,
                clue,
            ]
        return _put(rng.choice(asked["asks"]), subject.removeprefix("我").removeprefix("的")), [
            answer
        ]

    text, lines = question(by_detail=rng.random() < 0.65)
    if rng.random() < 0.3:
        second, more = question(by_detail=rng.random() < 0.4)
        text, lines = (
            rng.choice(words["both"]).replace("%1", text).replace("%2", second),
            lines + more,
        )
    if rng.random() < 0.3:
        text = "".join(
            [*rng.sample(words["asides"], rng.randint(1, 3)), rng.choice(words["turns"]), text]
        )
    return Ask("circles", "", [text], _END, [[(line, line.whole)] for line in dict.fromkeys(lines)])


def _to_the_bot(question: str, names: Mapping[str, str]) -> str:
    """As the first speaker would ask it of the second."""
    for speaker, verbs, plain, owning in (
        ("user", "am do have", "I", "my"),
        ("bot", "are do have", "you", "your"),
    ):
        question = question.replace(f"{names[speaker]}'s", owning)
        for third, own in zip(("is", "does", "has"), verbs.split(), strict=True):
            question = re.sub(rf"(?i)\b{third}(?= {names[speaker]}\b)", own, question)
        question = question.replace(names[speaker], plain)
    return question


def _put(template: str, subject: str, value: str = "") -> str:
    return template.replace("@", subject).replace("%", value)


def _session(
    dialogue: Dialogue,
    at: datetime,
    names: Mapping[str, str],
    rng: random.Random,
    *,
    in_pieces: bool,
) -> list[list[Line]]:
    def line(turn: Turn, text: str) -> Line:
        own = (
            s
            for s in passages.split(text)
            if _FIRST_PERSON.search(text, *s) and text[s[1] - 1] != "?"
        )
        facts = [
            Stated(span) for span in own if rng.random() < (0.65 if turn.holds_persona else 0.3)
        ]
        return Line(turn.speaker, text, at, facts, name=names[turn.speaker])

    def texts(turn: Turn) -> list[str]:
        return [turn.text[a:b] for a, b in passages.split(turn.text)] if in_pieces else [turn.text]

    return [[line(turn, text) for text in texts(turn)] for turn in dialogue.turns]


def _filled(
    text: str, names: Mapping[str, str], at: datetime, rng: random.Random, may_date: bool
) -> str:
    if may_date and rng.random() < 0.2 and not re.search("@day|@month|^When", text):
        text = f"{text.removesuffix('?')} {rng.choice(['on @day', 'in @month'])}?"
        at -= timedelta(rng.choice((0, 0, 1, 2, 6)))  # people tell of things afterwards
    day, month = rng.choice(_DAYS).format(at), f"{at:%B %Y}"
    for mark, words in {
        "@A": names["user"],
        "@B": names["bot"],
        "@day": day,
        "@month": month,
    }.items():
        text = text.replace(mark, words)
    return text
