"""Gathers what the reviser trains on."""

import re
from dataclasses import dataclass
from pathlib import Path

from eval_lab.datasets import dulemon, histories, labelled, msc
from eval_lab.datasets.dialogue import Dialogue
from eval_lab.datasets.files import hold_out
from eval_lab.datasets.histories import History
from eval_lab.datasets.labelled import Profile, Revision
from eval_lab.seam.memory import clauses, sentences
from eval_lab.training.config import ReviserConfig

_ABOUT_SELF = re.compile(r"\b(?:i|my)\b|我", re.IGNORECASE)
_REMARK_LENGTHS = range(14, 121)  # in Latin letters


@dataclass
class ReviserData:
    passes: list[list[Revision]]  # the rows of the first pass, and of each further one
    held_rows: list[Revision]
    histories: list[History]
    held_histories: list[History]
    personas: list[list[str]]  # each was written to hold together
    remarks: list[list[str]]  # of one person in one sitting, which seldom changes a fact


def gather(config: ReviserConfig, root: Path) -> ReviserData:
    own = [source for source in config.data.labelled if source != "built-in"]
    ours = [source for source in config.data.labelled if source == "built-in"]
    sets = [labelled.read(Revision, own)]
    sets[0] += [row for split in config.splits for row in labelled.read(Revision, ours, split)]
    sets += [labelled.read(Revision, more.labelled, more.split) for more in config.refine]
    splits = [hold_out(rows, lambda row: row.old, config.data.validation_share) for rows in sets]
    if not all(splits[0]):
        raise ValueError("too few revision rows to split off a validation set")
    lives: tuple[list[History], list[History]] = ([], [])
    if lived := config.histories:
        lives = hold_out(histories.read(lived.sources), lambda history: history.id, lived.held)

    english = msc.read_for_training(root, config.data.msc)
    chinese = [dialogue for split in config.data.dulemon for dialogue in dulemon.read(root, split)]
    profiles = labelled.read(Profile, ours, "lookup")
    return ReviserData(
        [rows for rows, _ in splits],
        [row for _, held in splits for row in held],
        *lives,
        [*map(list, msc.personas(english)), *(profile.facts for profile in profiles)],
        [_remarks(chat, speaker) for chat in english + chinese for speaker in ("user", "bot")],
    )


def _remarks(chat: Dialogue, speaker: str) -> list[str]:
    turns = [t for t in chat.turns if t.speaker == speaker and t.holds_persona is not False]
    return [
        sentence
        for turn in turns
        for sentence in sentences(turn.text)
        if _ABOUT_SELF.search(sentence)
        and clauses.length(sentence) in _REMARK_LENGTHS
        and not re.search("[?？]", sentence)
    ]
