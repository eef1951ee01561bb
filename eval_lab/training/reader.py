"""Trains the reader on a mixture of histories, single messages and real text."""

import os
import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from eval_lab.seam.memory import Array
from eval_lab.training.config import Folders, ReaderConfig, Schedule, TopConfig
from eval_lab.training.export import staged_part
from eval_lab.training.frozen import frozen_states
from eval_lab.training.loop import Task, fit
from eval_lab.training.reader_calibration import calibrate
from eval_lab.training.reader_data import ReaderData, gather
from eval_lab.training.reader_labels import packed
from eval_lab.training.reader_loss import Batch, agreement, disagreement, error
from eval_lab.training.reader_model import Logits, TurnReader
from eval_lab.training.trunk import DEVICE

_MAX_WORKERS = 16


@dataclass(frozen=True)
class Lessons:
    """Rows of tokens: a fresh draw for each epoch, and the held-out histories."""

    epochs: list[Array]
    validation: Array


class Learner:
    def __init__(self, top: TopConfig, seed: int, *, thorough: bool = False) -> None:
        torch.manual_seed(seed)
        self.model, self._top, self._seed = TurnReader(top, thorough=thorough), top, seed

    def learn(
        self, lessons: Lessons, schedule: Schedule, folder: Path, teacher: "Learner | None" = None
    ) -> None:
        epochs = lessons.epochs[: schedule.epochs]
        places = ([(n, row) for row in range(len(rows))] for n, rows in enumerate(epochs))

        def loss(chosen: Sequence[tuple[int, int]]) -> Tensor:
            batch = _tensors(np.stack([epochs[number][row] for number, row in chosen]))
            own = error(logits := self._read(batch), batch)
            if not teacher:
                return own
            with torch.no_grad():
                taught = teacher._read(batch)
            return (own + disagreement(logits, taught, batch)) / 2

        report = partial(self.report, lessons.validation)
        task = Task("reader", lambda _: next(places), lambda _: 0, loss, report)
        checks = [zlib.crc32(rows.tobytes()) for rows in epochs]
        self._key: object = (self._top, schedule, checks, teacher and teacher._key)
        fit(self.model, task, schedule, self._seed, folder, self._key)

    def report(self, rows: Array) -> str:
        """Token by token, to watch a run by: F1 for what is yes or no, and otherwise accuracy."""
        batches = (_tensors(rows[start : start + 32]) for start in range(0, len(rows), 32))
        found = [agreement(self._read(batch), batch) for batch in batches]
        figures = {}
        for name in found[0]:
            guess, truth = map(torch.cat, zip(*(one[name] for one in found), strict=True))
            if guess.dtype == torch.bool:
                figures[name] = 2 * (guess * truth).sum() / (guess.sum() + truth.sum())
            else:
                figures[name] = (guess == truth).float().mean()
        return ", ".join(f"{name} {value:.3f}" for name, value in figures.items())

    def _read(self, batch: Batch) -> Logits:
        states = frozen_states(self._top, batch["id"], batch["turn"])
        return self.model.logits(states, batch["segment"], batch["turn"])


def _tensors(rows: Array) -> Batch:
    fields = rows.dtype.names or ()
    return {name: torch.from_numpy(rows[name].astype(np.int64)).to(DEVICE) for name in fields}


def lessons(config: ReaderConfig, data: ReaderData) -> Lessons:
    """A GPU would wait for Python here, so the epochs are drawn side by side."""
    count = max(config.schedule.epochs, config.teacher.schedule.epochs if config.teacher else 0)
    held = data.validation()
    validation = packed(held, config.top.backbone)
    workers = min(count, _MAX_WORKERS, os.cpu_count() or 1) if DEVICE.type == "cuda" else 0
    draw = partial(_epoch, config, data)
    seeds: Any = range(config.seed * count, (config.seed + 1) * count)
    epochs = DataLoader(seeds, batch_size=None, num_workers=workers, collate_fn=draw)
    return Lessons(list(epochs), validation)


def _epoch(config: ReaderConfig, data: ReaderData, seed: Any) -> Array:
    runs = data.draw(config.mixture, rng := random.Random(seed))
    return packed(rng.sample(runs, len(runs)), config.top.backbone, rng)


def learn(config: ReaderConfig, data: ReaderData, folder: Path) -> TurnReader:
    drawn, teacher = lessons(config, data), None
    if config.teacher:
        teacher = Learner(config.teacher.top(config.top), config.seed, thorough=True)
        teacher.learn(drawn, config.teacher.schedule, folder)
    (learner := Learner(config.top, config.seed)).learn(drawn, config.schedule, folder, teacher)
    return learner.model


def train(config: ReaderConfig, folders: Folders) -> dict[str, Any]:
    data = gather(config, folders.data)
    model = learn(config, data, folders.checkpoints)
    with staged_part("reader", config.top, {"tokens": model}, folders.out) as part:
        calibrate(part, data, config.max_request_rate)
    return part.spec["training"]
