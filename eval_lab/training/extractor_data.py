"""Gathers what the extractor trains and validates on."""

import random
from dataclasses import dataclass, field, replace
from pathlib import Path

from eval_lab.datasets import dulemon, labelled, msc, requests
from eval_lab.datasets.dialogue import Dialogue
from eval_lab.datasets.files import hold_out
from eval_lab.datasets.labelled import Message
from eval_lab.seam.memory import last_question
from eval_lab.training.clause_labels import Example, from_message, from_turn
from eval_lab.training.config import ExtractorConfig
from eval_lab.training.loop import some

_VALIDATION_TURNS = 1_500


@dataclass
class ExtractorData:
    labelled: list[Example]
    refinement: list[Example]
    pool: list[Example]  # public utterances, labelled per turn or not at all
    messages: list[Message]  # this and the rest are for validation
    turns: list[Example] = field(default_factory=list)
    requests: list[Example] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.labelled or not self.messages:
            raise ValueError("too few labelled messages to split off a validation set")
        self.clauses = [example for message in self.messages for example in from_message(message)]
        said = (e for e in self.labelled if e.speaker == "bot")
        self.asides = sorted({last_question(example.text) for example in said})

    def texts(self) -> set[str]:
        examples = [
            *self.labelled,
            *self.refinement,
            *self.pool,
            *self.clauses,
            *self.turns,
            *self.requests,
        ]
        return {text for e in examples for text in (e.window, e.question) if text} | {*self.asides}

    def with_asides(self, rng: random.Random) -> list[Example]:
        """In a chat nearly every message follows another, so that alone must not mean anything."""
        return [
            replace(example, question=rng.choice(self.asides))
            if self.asides and not example.question and rng.random() < 0.25
            else example
            for example in self.labelled
        ]


def gather(config: ExtractorConfig, root: Path) -> ExtractorData:
    sources, share, rng = config.data, config.data.validation_share, random.Random(0)
    ours = labelled.read(Message, sources.labelled)
    training, messages = hold_out(ours, lambda message: message.text, share)
    more = (
        labelled.read(Message, config.refine.labelled, config.refine.split) if config.refine else []
    )
    more, more_held = hold_out(more, lambda message: message.text, share)
    chats, held_chats = hold_out(msc.read_for_training(root, sources.msc), lambda d: d.id, share)
    chats += [dialogue for split in sources.dulemon for dialogue in dulemon.read(root, split)]
    asked = [t for split in sources.clinc150 for t in requests.clinc(root, split, impersonal=True)]
    # A third is plenty: they are much alike.
    asked, held_asked = hold_out(rng.sample(asked, len(asked) // 3), str, share)

    pool, turns = [*_turns(chats), *_requests(asked)], _turns(held_chats)
    return ExtractorData(
        [example for message in training for example in from_message(message)],
        [example for message in more for example in from_message(message)],
        some(pool, config.pool_size or len(pool), rng),
        messages + more_held,
        some(turns, _VALIDATION_TURNS, rng),
        _requests(held_asked),
    )


def _turns(dialogues: list[Dialogue]) -> list[Example]:
    """At half weight: a turn that repeats a fact is marked as holding none, and votes can err."""
    return [
        replace(example, weight=0.5)
        for dialogue in dialogues
        for before, turn in dialogue.exchanges()
        for example in from_turn(turn.text, turn.speaker, before, turn.holds_persona)
    ]


def _requests(texts: list[str]) -> list[Example]:
    return [example for text in texts for example in from_turn(text, "user", "", False)]
