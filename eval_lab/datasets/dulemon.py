"""DuLeMon (Xu et al. 2022): Chinese dialogues whose turns are tagged with the persona they use."""

import re
from pathlib import Path
from typing import Any

from eval_lab.datasets.dialogue import Dialogue, Turn
from eval_lab.datasets.files import locate, parse_each
from eval_lab.datasets.labelled import Profile, Query

_SEGMENTING_SPACE = re.compile(r"(?<![A-Za-z]) +| +(?![A-Za-z])")
_TAGGED = re.compile(r"\s*(?:([A-Za-z]+\d*)\s*[:：])?(.*)", re.DOTALL)


def read(root: Path, split: str) -> list[Dialogue]:
    """`split` is a path such as `both/dev` or `self/train`."""
    [path] = locate(root, "dulemon", f"dulemon/{split}.json")
    return parse_each(path, _dialogue)


def as_profile(dialogue: Dialogue) -> Profile:
    """The paper's matching task: which known personas do a user turn and its reply use?"""
    facts = [*dialogue.bot_persona, *dialogue.user_seen]
    queries = []
    for index, turn in enumerate(dialogue.turns):
        if index and turn.speaker == "bot":
            used = {*turn.uses, *dialogue.turns[index - 1].uses}
            if want := [number for number, fact in enumerate(facts) if fact in used]:
                *earlier, text = (before.text for before in dialogue.turns[:index])
                queries.append(Query(kind="dialogue", text=text, earlier=earlier, want=want))
    return Profile(lang="zh", facts=facts, bot_facts=len(dialogue.bot_persona), queries=queries)


def _dialogue(row: dict[str, Any]) -> Dialogue:
    if "p1_persona" in row:
        groups: list[list[str]] = [row["p2_persona"], [], row["p1_persona"]]
    else:
        groups = [row["bot_persona"], row["user_said_persona"], row["user_no_said_persona"]]
    personas = [[_untag(line) for line in group] for group in groups]
    by_tag = dict(pair for group in personas for pair in group)
    turns = []
    for number, line in enumerate(row["conversation"]):
        said, _, tags = line.partition("\t")
        name, text = _untag(said)
        uses = tuple(by_tag[tag] for tag in re.findall(r"[A-Z]+\d+", tags.upper()) if tag in by_tag)
        is_bot = name in ("BOT", "P2") if name else number % 2
        turns.append(Turn("bot" if is_bot else "user", text, uses))
    bot, seen, unseen = ([text for _, text in group] for group in personas)
    return Dialogue("".join(row["conversation"][:2]), turns, bot, seen, unseen)


def _untag(line: str) -> tuple[str, str]:
    tag, text = _TAGGED.findall(line)[0]
    return tag.upper(), _SEGMENTING_SPACE.sub("", text)
