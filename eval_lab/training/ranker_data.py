"""Scenes from our labelled histories and profiles, and from DuLeMon, among unrelated talk."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from pathlib import Path
from typing import cast

from eval_lab.datasets import everyday, histories, lookups, requests
from eval_lab.datasets.histories import History, Turn
from eval_lab.datasets.labelled import Profile
from eval_lab.seam.memory import Voice, dates, last_question
from eval_lab.training.loop import some
from eval_lab.training.scenes import Ask, Line, Place, Scene, Stated

Exchange = Sequence[Line]

START = datetime(2025, 1, 6, tzinfo=UTC)
_FILLER_EXCHANGES = (0, 15, 60, 200)
_BEGINNINGS = 7  # from each profile
_CROWD = 75
_NODS = (
    [
        "Okay.",
        "Noted.",
        "Got it, thanks.",
        "Nice!",
        "That sounds lovely.",
        "Good to know.",
        "Sure.",
    ],
    ["好的。", "收到", "明白了。", "真不错！", "记住了。"],
)
_MISSED_FACTS = 0.15  # as an extractor misses them
_AFTER_OTHER_TALK, _WITH_A_TIME = 0.25, 0.08
# Ways to name the time of a message, and how many days later they do.
_TIMES = {
    "en": {"yesterday": 1, "three days ago": 3, "last week": 7, "two weeks ago": 14}
    | {"last month": 30, "two months ago": 60, "in {0:%B}": 50, "on {0:%B} {0.day}": 20},
    "zh": {"昨天": 1, "三天前": 3, "上周": 7, "两周前": 14, "上个月": 30, "{0.month}月份": 50},
}


class Stage:
    """Sets scenes. What one user said that holds no fact is another's unrelated talk."""

    def __init__(self, root: Path, labelled: Sequence[History], seed: int) -> None:
        self.rng, self._labelled = random.Random(seed), labelled
        self._questions = lookups.questions()
        self._talk: defaultdict[str, list[tuple[str, Exchange]]] = defaultdict(list)
        for history in labelled:
            for one, other in pairwise(history.turns()):
                spans = [span for turn in (one, other) for _, span in turn.spans()]
                if (one.speaker, other.speaker) == ("user", "bot") and not any(
                    s.is_fact for s in spans
                ):
                    self._talk[history.language].append((history.id, _plain(one, other)))
        chats = [d.turns for d in everyday.oasst(root, "train") if len(d.turns) > 1]
        self._talk["en"] += [("", _plain(*turns[:2])) for turns in chats] * 3
        tasks = [dialogue.turns[0].text for dialogue in everyday.tasks(root, "train")]
        tasks += self.rng.sample(requests.clinc(root, "train", impersonal=True), len(tasks) // 8)
        self._tasks = {
            "zh": [text for text in tasks if text[0] >= "\u3400"],
            "en": [text for text in tasks if text[0] < "\u3400"],
        }

    def histories(self) -> Iterator[Scene]:
        for history in self._labelled:
            lines, places = self._lines(history)
            end = lines[-1].at + timedelta(self.rng.uniform(1, 20))
            asks = [
                Ask("histories", history.id, [text], end, [[places[n]] for n in needs])
                for text, needs in history.questions
                if places.keys() >= set(needs)
            ]
            asks = [self._varied(ask, lines, history.language) for ask in asks]
            asks += self._by_keyword(history, places, end) + self._by_change(history, places, end)
            lines += self._nods(lines, 0.15) + self.filler(
                history.language, lines[0].at, end, history.id
            )
            asks += self._by_time(history, lines) + self.unrelated(
                history.language, history.id, end
            )
            yield Scene(lines, asks)

    def profile(self, source: str, profile: Profile, *, heard: bool) -> Scene:
        """Its facts as `remember` stores them, or else as `heard` among other talk."""
        key, end = "".join(profile.facts), START + timedelta(200)
        lines = [
            Line(
                profile.speaker(n),
                text,
                self._between(START, end),
                [Stated((0, len(text)))],
                kept=heard,
            )
            for n, text in enumerate(profile.facts)
        ]
        asks = [
            Ask(source, key, query.context, end, [[(lines[n], lines[n].whole)] for n in query.want])
            for query in profile.queries
        ]
        if source == "profiles":
            asks = [self._varied(ask, lines, "") for ask in asks]
        if heard:
            lines += self._nods(lines, 0.5) + self.filler(profile.lang, START, end)
        return Scene(lines, asks)

    def crowd(self, profile: Profile, others: Sequence[Profile]) -> Scene:
        """Its facts among other people's. The more there are, the more share a word by chance."""
        told = [text for other in others if other.lang == profile.lang for text in other.facts]
        told = [text for text in told if text not in profile.facts]
        facts = [*profile.facts, *some(told, _CROWD, self.rng)]
        scene = self.profile("crowds", profile.model_copy(update={"facts": facts}), heard=False)
        return Scene(scene.lines, [ask._replace(key="".join(profile.facts)) for ask in scene.asks])

    def beginnings(self, scene: Scene) -> Iterator[Scene]:
        """New users. The best of a few rows is seldom a good one."""
        for _ in range(_BEGINNINGS):
            asks = some(scene.asks, 4, self.rng)
            needed = [line for need in asks[0].needs for line, _ in need]
            others = some(scene.lines, self.rng.choice((1, 2, 4)), self.rng)
            lines = list(dict.fromkeys([*needed, *others]))
            met = [[need for need in ask.needs if need[0][0] in lines] for ask in asks]
            asks = [
                a._replace(source="beginnings", needs=m) for a, m in zip(asks, met, strict=True)
            ]
            if lines[0].kept:
                before = self.rng.choice(scene.asks).context[-1]
                lines += [Line("user", before, START)] * (self.rng.random() < 0.5)
                lines += self._nods(lines, 0.7)
            yield Scene(lines, asks)

    def _nods(self, lines: Sequence[Line], share: float) -> list[Line]:
        """Replies that say nothing, to some of the user's lines."""
        return [
            Line(
                "bot",
                self.rng.choice(_NODS[line.text[0] >= "\u3400"]),
                line.at + timedelta(seconds=1),
            )
            for line in lines
            if line.speaker == "user" and self.rng.random() < share
        ]

    def filler(self, language: str, start: datetime, end: datetime, but: str = "?") -> list[Line]:
        talk = [exchange for user, exchange in self._talk[language] if user != but]
        drawn = some(talk, self.rng.choice(_FILLER_EXCHANGES), self.rng)
        times = [self._between(start, end) for _ in drawn]
        return [
            replace(line, at=at) for at, lines in zip(times, drawn, strict=True) for line in lines
        ]

    def unrelated(self, language: str, key: str, at: datetime, count: int = 3) -> list[Ask]:
        tasks = self._tasks.get(language, [])
        drawn = some(tasks, count, self.rng)
        return [Ask("requests", key or text, [text], at) for text in drawn]

    def _lines(self, history: History) -> tuple[list[Line], dict[int, Place]]:
        replaced = {
            n for turn in history.turns() for _, span in turn.spans() for n in span.replaces
        }
        lines: list[Line] = []
        places: dict[int, Place] = {}
        for at, turns in history.conversations:
            for minute, turn in enumerate(turns):
                spans = list(pairwise(accumulate((len(p.text) for p in turn.pieces), initial=0)))
                marked = [
                    (span, p.span) for span, p in zip(spans, turn.pieces, strict=True) if p.span
                ]
                asked = last_question(lines[-1].text) if lines else None
                facts = [
                    Stated(
                        span,
                        None if mark.subject == histories.SELF else mark.subject,
                        asked if mark.leans else None,
                        mark.id in replaced,
                    )
                    for span, mark in marked
                    if mark.is_fact and self.rng.random() > _MISSED_FACTS
                ]
                voices = [
                    (s, cast(Voice, p.voice))
                    for s, p in zip(spans, turn.pieces, strict=True)
                    if p.voice != "own"
                ]
                lines.append(
                    Line(turn.speaker, turn.text, at + timedelta(minutes=minute), facts, voices)
                )
                places |= {mark.id: (lines[-1], span) for span, mark in marked}
        return lines, places

    def _varied(self, ask: Ask, lines: Sequence[Line], language: str) -> Ask:
        """Some questions come deep in a conversation about other things, and some name a time."""
        draw = self.rng.random()
        if draw < _AFTER_OTHER_TALK and len(ask.context) == 1:
            talk = self._talk["zh" if ask.context[0][0] >= "\u3400" else "en"]
            drawn = some(talk, self.rng.choice((1, 1, 2, 4, 7)), self.rng)
            return ask._replace(
                context=[*(line.text for _, pair in drawn for line in pair), *ask.context]
            )
        if draw > 1 - _WITH_A_TIME and len(ask.needs) == 1 and language in _TIMES:
            time, at = self._time(language, ask.needs[0][0][0].at)
            [text] = ask.context
            text = f"{time}{text}" if language == "zh" else f"{text.rstrip('?.')} {time}?"
            return ask._replace(context=[text], at=at)
        return ask

    def _by_keyword(self, history: History, places: Mapping[int, Place], at: datetime) -> list[Ask]:
        """As a search tool asks."""
        marks = [span for turn in history.turns() for _, span in turn.spans()]
        return [
            Ask("keywords", history.id, [mark.key], at, [[places[mark.id]]])
            for mark in some(marks, 2, self.rng)
            if sum(mark.key in turn.text for turn in history.turns()) == 1
        ]

    def _by_change(self, history: History, places: Mapping[int, Place], at: datetime) -> list[Ask]:
        """When the user last moved or changed jobs, or what came before."""
        marks = {span.id: span for turn in history.turns() for _, span in turn.spans()}
        latest = {
            mark.topic: {"later": mark.id, "earlier": old}
            for mark in marks.values()
            for old in mark.replaces
            if mark.subject == histories.SELF and places[mark.id][0].speaker == "user"
            if old in marks and marks[old].topic == mark.topic
        }
        asks = []
        for topic, ids in latest.items():
            if texts := self._questions["changes"].get(topic, {}).get(history.language):
                which = self.rng.choice(["later", "later", "earlier"])
                text = self.rng.choice(texts[which])
                asks.append(Ask("changes", history.id, [text], at, [[places[ids[which]]]]))
        return asks

    def _by_time(self, history: History, lines: Sequence[Line]) -> list[Ask]:
        if (language := history.language) not in _TIMES:
            return []
        time, at = self._time(language, self.rng.choice(history.conversations).at)
        kind = self.rng.choice(["when", "when", "timely"])
        text = self.rng.choice(self._questions[kind][language]).replace("@time", time)
        start, end = dates.period(time, at) or (at, at)
        said = [line for line in lines if start <= line.at < end and line.speaker == "user"]
        needs = [[(line, line.whole)] for line in said if kind == "when"]
        return [Ask("times", history.id, [text], at, needs)] if said else []

    def _time(self, language: str, said: datetime) -> tuple[str, datetime]:
        words, days = self.rng.choice(list(_TIMES[language].items()))
        return words.format(said), said + timedelta(days)

    def _between(self, start: datetime, end: datetime) -> datetime:
        return start + (end - start) * self.rng.random()


def _plain(*turns: Turn | everyday.Turn) -> Exchange:
    return [Line(turn.speaker, turn.text, START) for turn in turns]
