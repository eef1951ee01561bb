"""Gathers what the matcher trains and validates on."""

import math
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from eval_lab.datasets import dulemon, labelled, msc
from eval_lab.datasets.dialogue import Dialogue
from eval_lab.datasets.files import hold_out
from eval_lab.datasets.labelled import Profile, Query
from eval_lab.training.config import Data
from lemon_agent.facts import unpunctuated
from lemon_agent.read.lexical import terms
from lemon_agent.read.matcher import recent_turns
from lemon_agent.write.clauses import last_question

_COMMON_TERM_COUNT = 4


@dataclass(frozen=True)
class Example:
    """As in the paper: the personas used are positive, and the session's others negative."""

    turns: tuple[str, ...]  # latest first
    positives: tuple[str, ...]
    negatives: tuple[str, ...]


def gather(data: Data, root: Path) -> dict[str, tuple[list[Profile], list[Profile]]]:
    """Training and validation profiles, by source."""
    dialogues = [dialogue for split in data.dulemon for dialogue in dulemon.read(root, split)]
    sources = {
        "labelled": labelled.read(Profile, data.labelled),
        "dulemon": [dulemon.as_profile(dialogue) for dialogue in dialogues],
        "msc": _answered_questions(msc.read_for_training(root, data.msc)),
    }
    return {
        name: hold_out(usable, lambda profile: "".join(profile.facts), data.validation_share)
        for name, profiles in sources.items()
        if (usable := [profile for profile in profiles if profile.facts and profile.queries])
    }


def examples(profiles: list[Profile]) -> list[Example]:
    return [
        Example(
            tuple(recent_turns(query.context)),
            tuple(unpunctuated(profile.facts[index]) for index in query.want),
            tuple(
                unpunctuated(fact)
                for index, fact in enumerate(profile.facts)
                if index not in query.want
            ),
        )
        for profile in profiles
        for query in profile.queries
    ]


def after_other_talk(example: Example, others: list[Example], rng: random.Random) -> Example:
    """People change the subject, and what they said before must then be ignored."""
    if len(example.turns) > 1 or rng.random() > 0.2:
        return example
    earlier = (rng.choice(others).turns[-1] for _ in range(2))
    return Example((*example.turns, *earlier), example.positives, example.negatives)


def rarity(texts: set[str]) -> dict[str, float]:
    """Inverse document frequency of the common terms, as a share of a rare term's."""
    counts = Counter(term for text in texts for term in terms(text))
    rare = math.log(len(texts) / (_COMMON_TERM_COUNT - 1))
    common = sorted(term for term, count in counts.items() if count >= _COMMON_TERM_COUNT)
    return {term: round(math.log(len(texts) / counts[term]) / rare, 2) for term in common}


def _answered_questions(dialogues: list[Dialogue]) -> list[Profile]:
    """All that two people said over their sessions, and the questions that drew it out."""
    facts: dict[str, list[str]] = {}
    queries: dict[str, list[Query]] = {}
    for dialogue in dialogues:
        known = facts.setdefault(dialogue.id, [])
        for before, turn in dialogue.exchanges():
            if turn.holds_persona and "?" not in turn.text and len(turn.text) < 140:
                question = last_question(before)
                if question.endswith("?") and len(question.split()) >= 6:
                    queries.setdefault(dialogue.id, []).append(
                        Query(text=question, want=[len(known)])
                    )
                known.append(turn.text)
    return [Profile(facts=facts[id_], queries=asked) for id_, asked in queries.items()]
