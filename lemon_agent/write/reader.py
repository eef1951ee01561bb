"""Reads a message after the turns before it: which words are facts, whose, and what it asks for."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lemon_agent.core.arguments import now
from lemon_agent.core.facts import ALLERGY, Span, Statement, Topic
from lemon_agent.core.messages import Message, Voice
from lemon_agent.core.transcript import overlap
from lemon_agent.models.weights import Part
from lemon_agent.write import expiry, spans, statements, windows
from lemon_agent.write.clauses import length
from lemon_agent.write.labels import (
    FACT,
    LEANS,
    NAMED,
    PASSING,
    STANDING,
    TOPICS,
    VOICES,
)
from lemon_agent.write.reading import UNSAID, Reader, Reading, Turn
from lemon_agent.write.secrets import MASK
from lemon_agent.write.tagger import Tags, tag
from lemon_agent.write.windows import Window

OWN, FICTION = VOICES.index("own"), VOICES.index("fiction")

_BARRED_CHANCE, _NAMED_CHANCE, _LEANING_CHANCE = 0.25, 0.3, 0.6
_TELLING_WORDS, _OPENING_CHARS, _BARE_LENGTH = 6, 12, 12
# Half a name, such as "my", would fit any fact.
_NO_NAME = re.compile(r"(?:(?:my|our|the|an?|about|that|i)\b\W*|[我的那个])+", re.IGNORECASE)
_FILLER = re.compile(
    r"(?:sorry|oops|wait|actually|oh|ok(?:ay)?|lol|(?:ha)+|thanks|抱歉|不好意思|哈+|\W|_)*+", re.I
)


class ContextReader(Reader):
    def __init__(self, part: Part, never_store: Collection[Topic] = ()) -> None:
        self._part = part
        self._barred = [TOPICS.index(topic) for topic in never_store]

    def read(self, message: Message, earlier: Sequence[Turn]) -> Reading:
        in_play = bool(earlier) and earlier[-1].in_play
        fiction = Reading(voices=[((0, len(message.text)), "fiction")], in_play=True)
        if in_play and message.speaker == "bot":  # only the user ends a role-play
            return fiction
        if not (tagged := self.tags(message, earlier)):
            return Reading(in_play=in_play)

        acts = self._acts(message, tagged)
        if "private" in acts:
            return Reading(withheld=True, in_play=in_play)
        if in_play and acts.isdisjoint({"endplay", "forget"}) and self._is_in_character(tagged):
            return fiction
        in_play = "play" in acts or (in_play and "forget" in acts)
        runs = [(tags, run) for tags in tagged for run in tags.runs()]
        barred = [tags.span(run) for tags, run in runs if self._is_barred(tags, run)]
        found = [
            self._statement(message, earlier, tags, run, corrects="correct" in acts)
            for tags, run in runs
            if self._is_fact(message, tags, run) and tags.span(run) not in barred
        ]
        found = statements.joined(message.text, found)
        reading = Reading(found, [*_voices(tagged)], barred=barred, in_play=in_play)
        if "forget" in acts:
            return self._forgetting(reading, message, tagged)
        if "withdraw" in acts:
            return _withdrawing(reading, message, runs)
        return replace(reading, corrects="correct" in acts)

    def describe(self, statement: Statement, message: Message) -> Statement | None:
        window = Window(statement.text, (0, len(statement.text)))
        if not (tags := tag(self._part, message, window, [], in_play=False)):
            return statement
        whole = range(len(tags.words))
        if self._is_barred(tags, whole):
            return None
        topic = "instructions" if statement.standing else statements.topic(tags, whole)
        return replace(statement, topic=topic, subject=statements.subject(tags, whole, []))

    def prepare(self, message: Message) -> None:
        texts = [window.text for window in windows.windows(message)]
        for text in [*texts, windows.tail(message.text)]:
            self._part.encoder.encode(text).states(self._part.layer)

    def tags(self, message: Message, earlier: Sequence[Turn]) -> list[Tags]:
        """What the model says of each window. The turns before are read with the first."""
        before, in_play = windows.context(message, earlier), bool(earlier) and earlier[-1].in_play
        found = [
            tag(self._part, message, window, [] if number else before, in_play)
            for number, window in enumerate(windows.windows(message))
        ]
        return [tags for tags in found if tags]

    def _threshold(self, name: str) -> float:
        return self._part.spec["thresholds"][name]

    def _acts(self, message: Message, tagged: Sequence[Tags]) -> set[str]:
        """Only the user's own voice does anything, and only at either end of a long message."""
        ends = [t for t in (tagged[0], tagged[-1]) if t.voices[:, OWN].max() >= 0.5]
        if message.speaker == "bot" or not ends:
            return set()
        chances = {act: max(tags.acts[act] for tags in ends) for act in tagged[0].acts}
        # Either way the message is not kept, so doubt between the two is no doubt about that.
        lesser, greater = sorted(("forget", "private"), key=chances.__getitem__)
        chances[greater] += chances.pop(lesser)
        return {act for act, chance in chances.items() if chance >= self._threshold(act)}

    def _is_in_character(self, tagged: Sequence[Tags]) -> bool:
        """People also leave a role-play without saying so, but a few words do not show it."""
        fiction = np.concatenate([tags.voices[:, FICTION] for tags in tagged])
        return len(fiction) < _TELLING_WORDS or fiction.mean() >= self._threshold("fiction")

    def _is_fact(self, message: Message, tags: Tags, run: range) -> bool:
        words = message.text[slice(*tags.span(run))]
        flags, is_own = tags.flags[run].mean(axis=0), tags.voices[run, OWN].mean() >= 0.5
        is_empty = message.speaker == "bot" and (flags[STANDING] >= 0.5 or UNSAID.search(words))
        is_sayable = not _FILLER.fullmatch(words) and MASK not in words
        return flags[FACT] >= self._threshold("fact") and is_own and is_sayable and not is_empty

    def _is_barred(self, tags: Tags, run: range) -> bool:
        """Here doubt goes the other way: a fact is kept out if it may be on such a topic."""
        return tags.topics[run][:, self._barred].sum(axis=1).mean() >= _BARRED_CHANCE

    def _statement(
        self, message: Message, earlier: Sequence[Turn], tags: Tags, run: range, *, corrects: bool
    ) -> Statement:
        span, flags = tags.span(run), tags.flags[run].mean(axis=0)
        text, standing = message.text[slice(*span)], bool(flags[STANDING] >= 0.5)
        topic = "instructions" if standing else statements.topic(tags, run)
        own = [turn for turn in earlier if turn.speaker == message.speaker]
        corrected = own[-1].text if corrects and own else ""
        leans = flags[LEANS] >= _LEANING_CHANCE or (corrected and length(text) < _BARE_LENGTH)
        must_last = standing or ALLERGY.search(text)
        passes = flags[PASSING] >= self._threshold("passing") and not must_last
        return Statement(
            text,
            statements.leaned_on(message, span, corrected) if leans else None,
            standing,
            span,
            None if standing else statements.subject(tags, run, own),
            topic,
            expiry.expiry(text, topic, message.at or now()) if passes else None,
        )

    def _forgetting(self, reading: Reading, message: Message, tagged: Sequence[Tags]) -> Reading:
        """The request repeats what is to go, so it is not kept. To erase takes more certainty."""
        tags = max(tagged, key=lambda tags: tags.acts["forget"])
        words = spans.marked(tags.window.text, tags.words, tags.flags[:, NAMED], _NAMED_CHANCE)
        run = words or range(len(tags.words))
        is_own = tags.voices[run, OWN].mean() >= 0.5
        is_sure = is_own and len(tagged) == 1 and tags.acts["forget"] >= self._threshold("erase")
        span = tags.span(run)
        named = message.text[slice(*span)] if words else ""
        others = [s for s in reading.statements if s.span and not overlap(s.span, span)]
        forgets = named if is_sure and not _NO_NAME.fullmatch(named) else None
        return replace(reading, statements=others, withheld=True, forgets=forgets)


def _voices(tagged: Sequence[Tags]) -> Iterator[tuple[Span, Voice]]:
    for tags in tagged:
        for voice, run in spans.stretches(tags.voices.argmax(axis=1).tolist()):
            if voice != OWN:
                yield tags.span(run), VOICES[voice]


def _withdrawing(reading: Reading, message: Message, runs: Sequence[tuple[Tags, range]]) -> Reading:
    """An instruction that comes later is a new one: "enough Spanish, and keep it short"."""
    facts = [s for s in reading.statements if not s.standing]
    kept = [s for s in reading.statements if s in facts or (s.span and s.span[0] >= _OPENING_CHARS)]
    barred = [message.text[slice(*span)] for span in reading.barred]
    if not (words := _rest(message.text, [*barred, *(fact.text for fact in facts)])):
        return reading
    could_stand = any(tags.flags[run, STANDING].mean() >= 0.5 for tags, run in runs)
    withdraws = Statement(words, standing=could_stand and kept == facts, topic="instructions")
    return replace(reading, statements=kept, withdraws=withdraws)


def _rest(text: str, taken: Sequence[str]) -> str:
    for words in taken:
        text = text.replace(words, "")
    return windows.tail(text)
