"""Trains the reader on a mixture of histories, single messages and real text."""

import random
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from eval_lab.seam.memory import Array
from eval_lab.training.config import Folders, ReaderConfig
from eval_lab.training.export import staged_part
from eval_lab.training.frozen import frozen_states
from eval_lab.training.loop import Task, fit
from eval_lab.training.reader_calibration import calibrate
from eval_lab.training.reader_data import ReaderData, gather
from eval_lab.training.reader_labels import packed
from eval_lab.training.reader_loss import Batch, agreement, error
from eval_lab.training.reader_model import Logits, TurnReader
from eval_lab.training.trunk import DEVICE

_REPORTED_ROWS = 32  # at a time


class Learner:
    def __init__(self, config: ReaderConfig) -> None:
        torch.manual_seed(config.seed)
        self.model, self._config = TurnReader(config.top), config

    def learn(self, data: ReaderData, checkpoints: Path) -> None:
        config, rng = self._config, random.Random(self._config.seed)
        draws = (data.draw(config.mixture, rng) for _ in range(config.schedule.epochs))
        epochs = [packed(rng.sample(runs, len(runs)), config.top.backbone, rng) for runs in draws]
        places = ([(n, row) for row in range(len(rows))] for n, rows in enumerate(epochs))

        def loss(chosen: Sequence[tuple[int, int]]) -> Tensor:
            batch = _tensors(np.stack([epochs[number][row] for number, row in chosen]))
            return error(self._read(batch), batch)

        report = partial(self._report, packed(data.validation(), config.top.backbone))
        task = Task("reader", lambda _: next(places), lambda _: 0, loss, report)
        key = config.top, [zlib.crc32(rows.tobytes()) for rows in epochs]
        fit(self.model, task, config.schedule, config.seed, checkpoints, key)

    def _report(self, rows: Array) -> str:
        """Token by token, to watch a run by: F1 for what is yes or no, and otherwise accuracy."""
        batches = map(_tensors, np.split(rows, range(_REPORTED_ROWS, len(rows), _REPORTED_ROWS)))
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
        states = frozen_states(self._config.top, batch["id"], batch["turn"])
        return self.model.logits(states, batch["segment"], batch["turn"])


def _tensors(rows: Array) -> Batch:
    fields = rows.dtype.names or ()
    return {name: torch.from_numpy(rows[name].astype(np.int64)).to(DEVICE) for name in fields}


def train(config: ReaderConfig, folders: Folders) -> dict[str, Any]:
    data, learner = gather(config, folders.data), Learner(config)
    learner.learn(data, folders.checkpoints)
    with staged_part("reader", config.top, {"tokens": learner.model}, folders.out) as part:
        calibrate(part, data, config.max_request_rate)
    return part.spec["training"]
