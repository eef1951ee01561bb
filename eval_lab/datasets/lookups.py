"""Our model-labelled questions about public conversations, and parts to make others from."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from eval_lab.datasets.everyday import oasst_rows
from eval_lab.datasets.labelled import BUILT_IN

_FOLDER = BUILT_IN / "lookups"


class AboutFriends(NamedTuple):
    """`@A` and `@B` stand for the speakers, and `@day` and `@month` for the first turn's time."""

    text: str
    turns: list[tuple[int, int]]  # the session, from 1, and the turn in it, from 0


class AboutReply(NamedTuple):
    text: str
    prompt: str
    reply: str
    key: str  # words of the reply that answer it


def about_msc() -> dict[str, list[AboutFriends]]:
    """By the id of a pair of speakers in MSC's validation split."""
    found: defaultdict[str, list[AboutFriends]] = defaultdict(list)
    for line in _lines("train-msc.txt"):
        if line.startswith("# "):
            pair = found[line[2:]]
        else:
            turns, _, text = line.partition(": ")
            pair.append(AboutFriends(text, [divmod(int(turn), 100) for turn in turns.split(",")]))
    return found


def about_oasst(root: Path) -> list[AboutReply]:
    rows = {row["message_id"][:8]: row for row in oasst_rows(root)}
    found = []
    for line in _lines("train-oasst.txt"):
        label, _, text = line.partition(": ")
        if reply := rows.get(label[:8]):
            prompt = rows[reply["parent_id"][:8]]
            found.append(AboutReply(text, prompt["text"], reply["text"], label[9:]))
    return found


def questions() -> dict[str, Any]:
    return yaml.safe_load("\n".join(_lines("train-questions.yaml")))


def circles() -> dict[str, Any]:
    return yaml.safe_load("\n".join(_lines("train-circles.yaml")))


def _lines(name: str) -> list[str]:
    return (_FOLDER / name).read_text(encoding="utf-8").splitlines()
