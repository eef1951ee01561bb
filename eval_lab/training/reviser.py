"""Trains the reviser: a map that finds facts on the same subject, and a classifier of pairs."""

import random
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from eval_lab.datasets import labelled, msc
from eval_lab.datasets.files import hold_out
from eval_lab.training import reviser_data
from eval_lab.training.config import Folders, ReviserConfig
from eval_lab.training.export import staged_part
from eval_lab.training.loop import Task, by_size, fit
from eval_lab.training.modules import PADDING, PairClassifier, VectorMap
from eval_lab.training.reviser_data import Pair
from eval_lab.training.trunk import DEVICE, Trunk, padded
from lemon_agent.models.encoder import Array
from lemon_agent.models.weights import Part
from lemon_agent.rows import Relation
from lemon_agent.write.reviser import DUPLICATES, MAX_FACT_TOKENS, Reviser, decide, pair_segments

_THRESHOLDS = [*np.arange(0.4, 0.9, 0.05).round(2).tolist(), 0.9, 0.92, 0.94, 0.96, 0.98, 0.99]
_SAME_SUBJECT = 0.5  # stored facts this close may well share a subject, so are no negatives


def train(config: ReviserConfig, folders: Folders) -> dict[str, Any]:
    rows = labelled.read(labelled.Revision, config.data.labelled)
    training, held = hold_out(rows, lambda row: row.old, config.data.validation_share)
    if not training or not held:
        raise ValueError("too few revision rows to split off a validation set")
    validation = reviser_data.written(held)
    vectors = Trunk(config.top.backbone, None, folders.checkpoints)
    vectors.encode(_texts(reviser_data.written(rows)))
    chat = reviser_data.compatible(msc.read_for_training(folders.data, config.data.msc), vectors)
    trunk = Trunk(config.top.backbone, config.top.layer, folders.checkpoints)
    trunk.encode(_texts([*reviser_data.written(rows), *chat]))

    torch.manual_seed(config.seed)
    classifier = PairClassifier(config.top)
    subject = VectorMap(classifier.top.width)

    def size(pair: Pair) -> int:
        return len(trunk[pair.earlier].ids) + len(trunk[pair.later].ids)

    def logits(batch: Sequence[Pair]) -> Tensor:
        sides = [(trunk[pair.earlier], trunk[pair.later]) for pair in batch]
        return classifier.logits(
            padded([np.concatenate([s.states[:MAX_FACT_TOKENS] for s in both]) for both in sides]),
            padded([pair_segments(earlier.ids, later.ids) for earlier, later in sides], PADDING),
        )

    def pair_loss(batch: Sequence[Pair]) -> Tensor:
        targets = torch.tensor([pair.relation for pair in batch], device=DEVICE)
        return cross_entropy(logits(batch), targets, label_smoothing=0.03)

    def draw(rng: random.Random) -> list[Pair]:
        return reviser_data.varied(training, rng) + rng.sample(
            chat, min(len(chat), config.msc_per_epoch)
        )

    def report() -> str:
        batches = by_size(validation, size, 64)
        scores = torch.cat([logits(batch).softmax(dim=1) for batch in batches]).cpu().numpy()
        pairs = [pair for batch in batches for pair in batch]
        return str(_rates(pairs, scores, _best_thresholds(pairs, scores, config.max_loss_rate)))

    def draw_related(rng: random.Random) -> list[Pair]:
        return [pair for pair in reviser_data.varied(training, rng) if pair.relation]

    def subject_loss(batch: Sequence[Pair]) -> Tensor:
        earlier = vectors.vectors(pair.earlier for pair in batch)
        later = vectors.vectors(pair.later for pair in batch)
        own = torch.eye(len(batch), dtype=torch.bool, device=DEVICE)
        doubtful = (torch.maximum(earlier @ earlier.T, later @ later.T) > _SAME_SUBJECT) & ~own
        similarity = (subject(later) @ subject(earlier).T).masked_fill(doubtful, -1)
        return cross_entropy(similarity / 0.1, own.float())

    for model, task, schedule in [
        (
            subject,
            Task("reviser-subject", draw_related, lambda _: 0, subject_loss),
            config.subject_schedule,
        ),
        (classifier, Task("reviser-pair", draw, size, pair_loss, report), config.schedule),
    ]:
        fit(model, task, schedule, config.seed, folders.checkpoints, config.top)

    graphs: dict[str, nn.Module] = {"pair": classifier, "subject": subject}
    with staged_part("reviser", config.top, graphs, folders.out) as part:
        _calibrate(part, validation, config.max_loss_rate)
    return part.spec["training"]


def _calibrate(part: Part, pairs: list[Pair], max_loss_rate: float) -> None:
    def subject(text: str) -> Array:
        return part.graph("subject")(vector=part.encoder.encode(text).vector)[0]

    reviser, scores, closeness = Reviser(part), [], []
    for pair in pairs:
        scores.append(reviser.score(pair.earlier, pair.later))
        if pair.relation:
            closeness.append(float(subject(pair.earlier) @ subject(pair.later)))
    part.spec["min_closeness"] = round(float(np.quantile(closeness or [0], 0.01)), 3)
    part.spec["thresholds"] = _best_thresholds(pairs, scores, max_loss_rate)
    part.spec["training"] = {
        f"losing at most {rate:.1%}": _rates(pairs, scores, _best_thresholds(pairs, scores, rate))
        for rate in sorted({0.005, max_loss_rate, 0.03, 0.05})
    }


def _best_thresholds(
    pairs: list[Pair], scores: Sequence[Array] | Array, max_loss_rate: float
) -> dict[str, float]:
    """Catch the most changes and duplicates, while few enough independent facts are lost."""
    truth, table = np.array([pair.relation for pair in pairs]), np.array(scores)
    changes, independent = truth == Relation.REPLACES, truth == Relation.INDEPENDENT

    def merit(thresholds: tuple[float, float]) -> tuple[float, float]:
        replaced = table[:, Relation.REPLACES] >= thresholds[0]
        merged = ~replaced & (table[:, DUPLICATES].sum(axis=1) >= thresholds[1])
        excess = max(0, _share(replaced | merged, independent) - max_loss_rate)
        # A change taken for a duplicate leaves the stale fact and loses the new one.
        caught = _share(replaced, changes) + _share(merged, ~changes & ~independent)
        return -excess, caught - 2 * _share(merged, changes)

    replaces, duplicate = max(product(reversed(_THRESHOLDS), repeat=2), key=merit)
    return {"replaces": replaces, "duplicate": duplicate}


def _rates(
    pairs: list[Pair], scores: Sequence[Array] | Array, thresholds: dict[str, float]
) -> dict[str, float]:
    truth = np.array([pair.relation for pair in pairs])
    decided = np.array([decide(row, thresholds) for row in scores])
    return {
        "changes replaced": _share(decided == Relation.REPLACES, truth == Relation.REPLACES),
        "duplicates merged": _share(np.isin(decided, DUPLICATES), np.isin(truth, DUPLICATES)),
        "independent lost": _share(decided != Relation.INDEPENDENT, truth == Relation.INDEPENDENT),
    }


def _share(hits: Array, among: Array) -> float:
    return round(float(hits[among].sum() / max(1, among.sum())), 4)


def _texts(pairs: list[Pair]) -> set[str]:
    return {text for pair in pairs for text in (pair.earlier, pair.later)}
