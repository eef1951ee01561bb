"""Finds dialogues by the name that a command or a config gives them."""

from pathlib import Path

from eval_lab.datasets import convai2, dulemon, msc
from eval_lab.datasets.dialogue import Dialogue, from_chat_log

_SETS = {"dulemon": dulemon.read, "msc": msc.read, "convai2": convai2.read}


def read_dialogues(root: Path, name: str) -> list[Dialogue]:
    """A public set and its split, such as `msc/test`, or else the path of a chat log."""
    dataset, _, split = name.partition("/")
    return _SETS[dataset](root, split) if dataset in _SETS else from_chat_log(Path(name))
