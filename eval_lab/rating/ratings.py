"""The scores that were pulled into a run's folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from eval_lab.selfchat.folder import Run, load, save
from eval_lab.selfchat.transcript import Place

Criterion = Literal["coherence", "consistency", "engagingness"]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
RATERS = 3  # for each reply


@dataclass(frozen=True)
class Rating:
    place: Place
    rater: str
    criterion: Criterion
    score: Literal[0, 1, 2]


def read(run: Run) -> list[Rating]:
    return load(list[Rating], _path(run)) if _path(run).exists() else []


def merge(run: Run, pulled: Iterable[Rating]) -> list[Rating]:
    """A rater's later score replaces their earlier one. What the server has lost is kept."""
    latest = {(r.place, r.rater, r.criterion): r for r in [*read(run), *pulled]}
    save(list[Rating], _path(run), ratings := list(latest.values()))
    return ratings


def _path(run: Run) -> Path:
    return run.folder / "rating" / "ratings.json"
