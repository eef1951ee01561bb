"""Gathers what the reader trains on. Every source becomes short runs of labelled turns."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from tqdm import tqdm

from eval_lab.datasets import everyday, histories, labelled, msc, requests
from eval_lab.datasets.dialogue import Dialogue
from eval_lab.datasets.files import hold_out
from eval_lab.datasets.histories import History, Piece, Span, Turn
from eval_lab.datasets.labelled import Message, Revision
from eval_lab.seam.memory import ACTS, KEEP, Extractor, Speaker, clauses, load_parts
from eval_lab.training import reader_patterns
from eval_lab.training.config import Mixture, ReaderConfig
from eval_lab.training.loop import some
from eval_lab.training.roughen import roughened, tidied

Run = list[Turn]

_RUN_LENGTH, _MESSAGE_LENGTH = 420, 700  # in Latin letters
_REVISIONS = ("train", "refine", "places", "changes", "jobs")
_NOT_OWN_VOICE = {"quoted_or_translate", "hypothetical", "long", "code_or_log"}
_MAY_ACT = {
    "change": ("correct", "withdraw"),
    "negation": ("correct",),
    "standing_preference": ("withdraw",),
    "hypothetical": ("play",),
}
_LASTING = {"plain", "no_first_person", "several_facts", "negation", "standing_preference"}
_TOPIC_OF_KIND = {
    **{kind: kind for kind in ("home", "study", "health", "diet", "likes", "name")},
    **dict.fromkeys(("job", "employer"), "work"),
    **dict.fromkeys(("favourites", "tastes", "hobbies", "like_dislike"), "likes"),
    **dict.fromkeys(("car", "vehicles", "devices", "sold"), "belongings"),
    **dict.fromkeys(("instruction", "instructions"), "instructions"),
    **{"relationship": "partner", "age": "name", "allergies": "health"},
}
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our)\b|[我咱俺]", re.IGNORECASE)


@dataclass
class ReaderData:
    histories: list[History]
    messages: list[Run]
    errands: list[Run]  # those of the messages that come from task talk
    statements: list[Run]
    chats: list[Run]
    ordinary: list[Run]
    grammars: dict[str, reader_patterns.Grammar]
    held_histories: list[History]  # this and the rest are for validation
    held_chats: list[Run]
    held_requests: list[Run]
    held_ordinary: list[Run]

    def draw(self, mixture: Mixture, rng: random.Random) -> list[Run]:
        """One epoch."""

        def retyped(run: Run) -> Run:
            if rng.random() >= mixture.roughened:
                return run
            return roughened(run, rng) if rng.random() < 0.8 else tidied(run)

        sittings = [c.turns for history in self.histories for c in history.conversations]
        whole = [run for turns in sittings * mixture.histories for run in cut(turns, rng)]
        whole += [
            [*map(_as_context, turns[max(0, place - 1) : place]), turn]
            for turns in sittings * mixture.acts
            for place, turn in enumerate(turns)
            if turn.act in ACTS
        ]
        shares = [len(grammar["said"]) for grammar in self.grammars.values()]
        languages = (
            rng.choices([*self.grammars.values()], shares, k=mixture.scenes) if shares else []
        )
        scenes = [reader_patterns.scene(grammar, rng) for grammar in languages]
        single = some(self.messages, mixture.messages, rng) + some(
            self.statements, mixture.statements, rng
        )
        single += self.errands * mixture.errands
        single += some(self.ordinary, mixture.ordinary, rng)
        single = _out_of_the_blue(single, sittings, rng)
        rng.shuffle(single)
        ours = [*map(retyped, whole + scenes), *_chained(map(retyped, single), rng)]
        return ours + some(self.chats, mixture.chats, rng)

    def validation(self) -> list[Run]:
        sittings = [c.turns for history in self.held_histories for c in history.conversations]
        return [run for turns in sittings for run in cut(turns, random.Random(0))]


def gather(config: ReaderConfig, root: Path) -> ReaderData:
    sources, share, rng = config.data, config.data.validation_share, random.Random(0)
    lives, held_lives = hold_out(
        histories.read(config.histories), lambda h: h.id, config.held_histories
    )
    if not lives or not held_lives:
        raise ValueError("too few histories to split off a validation set")
    errands = labelled.read(Message, config.more, "refine")
    ours = labelled.read(Message, sources.labelled) + errands
    ours = [message for message in ours if clauses.length(message.text) <= _MESSAGE_LENGTH]
    revisions = [row for split in _REVISIONS for row in labelled.read(Revision, config.more, split)]

    chats, held_chats = hold_out(msc.read_for_training(root, sources.msc), lambda d: d.id, share)
    asked = [t for split in sources.clinc150 for t in requests.clinc(root, split, impersonal=True)]
    public = {name: everyday.SETS[name](root, "train") for name in config.everyday}
    tasks = [turn.text for dialogue in public.pop("tasks", []) for turn in dialogue.turns]
    asked, held_asked = hold_out(rng.sample(asked, 2 * len(asked) // 3) + tasks * 3, str, share)
    talk, held_talk = hold_out([d for ds in public.values() for d in ds], lambda d: d.id, share)

    return ReaderData(
        lives,
        [from_message(message) for message in ours],
        [from_message(message) for message in errands],
        [run for row in revisions for run in _statements(row)],
        _taught(some(chats, config.chats, rng), rng),
        _requests(asked) + _talk(talk, rng),
        reader_patterns.grammars(lives, ours),
        held_lives,
        [[_by_turn(t.speaker, t.text, t.holds_persona) for t in d.turns] for d in held_chats[:80]],
        _requests(dict.fromkeys(held_asked)),
        _talk(held_talk, rng),
    )


def cut(turns: Sequence[Turn], rng: random.Random) -> Iterator[Run]:
    """Runs of a size to batch. Each begins with the two turns before it, as context alone."""
    start, size, limit = 0, 0, _RUN_LENGTH * rng.uniform(0.8, 1.3)
    for end, turn in enumerate(turns, 1):
        size += clauses.length(turn.text)
        if size >= limit or end == len(turns):
            yield [*map(_as_context, turns[max(0, start - 2) : start]), *turns[start:end]]
            start, size = end, 0


def from_message(message: Message) -> Run:
    voice = None if message.kind in _NOT_OWN_VOICE else "own"
    spans = [
        (
            start,
            end,
            Span(
                topic="instructions" if fact.type == "standing" else None,
                passing=False if message.kind in _LASTING else None,
                standing=fact.type == "standing",
                leans=fact.type == "answer",
            ),
        )
        for start, end, fact in message.spans()
    ]
    pieces = _marked(message.text, spans, voice)
    turn = Turn(message.speaker, pieces, unknown=_MAY_ACT.get(message.kind, ()))
    if not message.in_reply_to:
        return [turn]
    other: Speaker = "bot" if message.speaker == "user" else "user"
    return [_as_context(Turn(other, (Piece(message.in_reply_to[-200:], voice=None),))), turn]


def _marked(
    text: str, spans: Iterable[tuple[int, int, Span]], voice: str | None
) -> tuple[Piece, ...]:
    pieces, done = [], 0
    for start, end, span in spans:
        words = text[start:end].rstrip(".,;!。，；！ ")  # as in the histories
        pieces += [Piece(text[done:start], None, voice), Piece(words, span, voice or "own")]
        done = start + len(words)
    return tuple(piece for piece in [*pieces, Piece(text[done:], None, voice)] if piece.text)


def _as_context(turn: Turn) -> Turn:
    return replace(turn, unknown=("facts", *ACTS))


def _statements(row: Revision) -> list[Run]:
    """The reviser's rows are sorted by kind, which for many is a topic."""
    # Out of context, many an instruction could be meant for one reply.
    if (topic := _TOPIC_OF_KIND.get(row.kind)) in (None, "instructions"):
        return []
    span = Span(topic=topic, standing=False, leans=False)
    return [
        [Turn("user", _marked(text, [(0, len(text), span)], "own"), unknown=("correct",))]
        for text in (row.old, *row.replaces)
        if not re.search("[?？]", text)
    ]


def _taught(dialogues: list[Dialogue], rng: random.Random) -> list[Run]:
    """MSC says which turns hold persona, and the clause extractor says where in them."""
    extractor = Extractor(load_parts(None)["extractor"])

    def marked(speaker: Speaker, text: str, question: str) -> Turn:
        split = clauses.split(text)
        found = [fact.text for fact in extractor.extract(text, split, "user", question)]
        if not found and split:
            best = split[extractor.score(text, split, "user", question)[:, KEEP].argmax()]
            found = [clauses.tidy(text[best.start : best.end])]
        message = Message(text=text, facts=[labelled.Span(text=words) for words in found])
        spans = [(start, end, Span(standing=False)) for start, end, _ in message.spans()]
        return Turn(speaker, _marked(text, spans, "own"), unknown=("correct",))

    runs: list[Run] = []
    for dialogue in tqdm(dialogues, desc="chats", mininterval=2):
        turns = [
            marked(turn.speaker, turn.text, clauses.last_question(before))
            if turn.holds_persona
            else _by_turn(turn.speaker, turn.text, False)
            for before, turn in dialogue.exchanges()
        ]
        for start in range(0, len(turns), 4):
            runs.append(
                [*map(_as_context, turns[max(0, start - 1) : start]), *turns[start : start + 4]]
            )
    return runs


def _by_turn(speaker: Speaker, text: str, holds_persona: bool | None) -> Turn:
    return Turn(speaker, (Piece(text, Span() if holds_persona else None),))


def _requests(texts: Iterable[str]) -> list[Run]:
    return [
        [Turn("user", (Piece(text, voice=None),), unknown=("play", "withdraw"))]
        for text in texts
        if clauses.length(text) <= _RUN_LENGTH
    ]


def _talk(dialogues: list[Dialogue], rng: random.Random) -> list[Run]:
    """Nobody here asks to forget. What a user says in the first person may be a fact or none."""

    def unlabelled(speaker: Speaker, text: str) -> Turn:
        doubtful = ("facts",) if speaker == "user" and _FIRST_PERSON.search(text) else ()
        return Turn(speaker, (Piece(text, voice=None),), unknown=("play", "correct", *doubtful))

    turns = [[unlabelled(t.speaker, t.text[:240]) for t in d.turns] for d in dialogues]
    return [run[start : start + 2] for run in turns for start in range(0, len(run), 2)]


def _out_of_the_blue(runs: list[Run], sittings: list[Run], rng: random.Random) -> list[Run]:
    """Half follow an unrelated exchange, since a change of subject is no sign of a role-play."""
    exchanges = [
        [_as_context(asked), _as_context(reply)]
        for turns in sittings
        for asked, reply in pairwise(turns)
        if reply.speaker == "bot" and not (asked.act or reply.act)
        if clauses.length(asked.text + reply.text) <= _RUN_LENGTH / 3
    ]
    return [
        rng.choice(exchanges) + run if exchanges and len(run) == 1 and rng.random() < 0.5 else run
        for run in runs
    ]


def _chained(runs: Iterable[Run], rng: random.Random) -> Iterator[Run]:
    """In a chat nearly every message follows another, so that alone must not mean anything."""
    chain: Run = []
    for run in runs:
        chain += run
        is_long = sum(clauses.length(turn.text) for turn in chain) > 0.6 * _RUN_LENGTH
        if is_long or rng.random() < 0.25 or run[-1].unknown == ("play",):
            yield chain
            chain = []
    if chain:
        yield chain
