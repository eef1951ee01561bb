"""One seeded, resumable training loop for the parts of the memory."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from tqdm import tqdm

from eval_lab.seam.memory import digest
from eval_lab.training.config import Schedule
from eval_lab.training.trunk import DEVICE

T = TypeVar("T")

CHECKPOINT_SECONDS = 60
_WARM_UP = 0.06


@dataclass(frozen=True)
class Task(Generic[T]):
    name: str
    draw: Callable[[random.Random], Sequence[T]]  # one epoch's examples
    size: Callable[[T], int]  # examples of like size are batched together
    loss: Callable[[Sequence[T]], Tensor]
    report: Callable[[], str] = str  # how validation stands, shown after each epoch


def by_size(examples: Sequence[T], size: Callable[[T], int], batch_size: int) -> list[list[T]]:
    ordered = sorted(examples, key=size)
    return [ordered[start : start + batch_size] for start in range(0, len(ordered), batch_size)]


def some(examples: Sequence[T], count: int, rng: random.Random) -> list[T]:
    """As many as there are, up to `count`."""
    return rng.sample(examples, min(len(examples), count))


def rate_factor(step: int, steps: int) -> float:
    """A short linear warm-up, then a linear decay. Steps count from 1."""
    share = step / (steps + 1)
    return min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))


def save_checkpoint(path: Path, weights: Mapping[str, Tensor], optimiser: Any, done: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    state = {"model": weights, "optimiser": optimiser.state_dict(), "done": done}
    torch.save(state, draft := path.with_suffix(".draft"))
    draft.replace(path)


def fit(
    model: nn.Module, task: Task[T], schedule: Schedule, seed: int, folder: Path, key: object
) -> None:
    """Train `model`. A run with the same `key`, schedule and examples resumes where it was."""
    rng = random.Random(seed)
    batches: list[list[T]] = []
    epoch_ends = set()
    for _ in range(schedule.epochs):
        examples = list(task.draw(rng))
        rng.shuffle(examples)
        # Sorted within chunks only: one length throughout a batch tends to mean one source.
        chunk = 20 * schedule.batch_size
        epoch = [
            batch
            for start in range(0, len(examples), chunk)
            for batch in by_size(examples[start : start + chunk], task.size, schedule.batch_size)
        ]
        batches += rng.sample(epoch, len(epoch))
        epoch_ends.add(len(batches))

    model.to(DEVICE)
    rates = {True: schedule.learning_rate, False: schedule.head_learning_rate}
    optimiser = torch.optim.AdamW(
        [
            {
                "params": [
                    p for n, p in model.named_parameters() if ("pretrained" in n) == pretrained
                ],
                "lr": rate,
            }
            for pretrained, rate in rates.items()
        ],
        fused=True,
    )
    path = folder / f"{task.name}-{digest(repr((key, schedule, seed, batches)))}.pt"
    done = 0
    if path.exists():
        saved = torch.load(path, map_location=DEVICE)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]

    saved_at = time.monotonic()
    progress = tqdm(batches[done:], desc=task.name, initial=done, total=len(batches), mininterval=2)
    for step, batch in enumerate(progress, done + 1):
        torch.manual_seed(seed * 1_000_003 + step)  # dropout is the same after a resume
        for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
            group["lr"] = rate * rate_factor(step, len(batches))
        model.train()
        optimiser.zero_grad()
        # On a CPU the fused attention is slow to differentiate, and in bf16 very slow.
        with (
            torch.autocast(DEVICE.type, torch.bfloat16, schedule.bf16),
            sdpa_kernel(SDPBackend.MATH),
        ):
            loss = task.loss(batch)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()

        if step in epoch_ends or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            save_checkpoint(path, model.state_dict(), optimiser, step)
            saved_at = time.monotonic()
        if step in epoch_ends:
            model.eval()
            with torch.no_grad():
                tqdm.write(f"{task.name}, step {step}: {task.report() or 'saved'}")
    model.eval()
