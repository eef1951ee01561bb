"""Real messages that ask for nothing to be remembered or erased. Half of each set is for tests.

OASST (Köpf et al. 2023), CPED (Chen et al. 2022), Self-Instruct (Wang et al. 2023), Arena-Hard
(Li et al. 2024) and akou's Chinese questions.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

from eval_lab.datasets import cped
from eval_lab.datasets.dialogue import Dialogue, Turn
from eval_lab.datasets.files import hold_out, locate, parse_each

_TASKS = {
    "requests/self_instruct/seed_tasks.jsonl": "instruction",
    "requests/arena_hard/v0.1/question.jsonl": "prompt",
    "requests/zh_questions/a*.json": "instruction",
}


def oasst_rows(root: Path) -> list[dict[str, Any]]:
    [path] = locate(root, None, "oasst/en-validation.jsonl")
    return parse_each(path, dict)


def oasst(root: Path, split: str) -> list[Dialogue]:
    """Each tree's messages, in the order of the file."""
    roots: dict[str, str] = {}
    trees: dict[str, list[Turn]] = defaultdict(list)
    for row in oasst_rows(root):
        tree = roots[row["message_id"]] = roots.get(row["parent_id"], row["message_id"])
        trees[tree].append(Turn("user" if row["role"] == "prompter" else "bot", row["text"]))
    return _half([Dialogue(*tree) for tree in trees.items()], split)


def television(root: Path, split: str) -> list[Dialogue]:
    """Every line is taken as the user's, since only a user can ask for anything to be erased."""
    scenes = [Dialogue(d.id, [Turn("user", t.text) for t in d.turns]) for d in cped.read(root)]
    return _half(scenes, split)


def tasks(root: Path, split: str) -> list[Dialogue]:
    """One-off requests, each a dialogue of one turn."""
    texts = [
        row[key]
        for pattern, key in _TASKS.items()
        for path in locate(root, None, pattern)
        for row in parse_each(path, dict)
    ]
    return _half([Dialogue(text, [Turn("user", text)]) for text in dict.fromkeys(texts)], split)


def _half(dialogues: list[Dialogue], split: str) -> list[Dialogue]:
    training, test = hold_out(dialogues, lambda dialogue: f"half of {dialogue.id[::-1]}", 0.5)
    return test if split == "test" else training


SETS = {"oasst": oasst, "cped": television, "tasks": tasks}
