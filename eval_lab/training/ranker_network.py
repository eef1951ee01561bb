"""Fits the ranker's networks, each without one fold of the cases."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from eval_lab.seam.memory import Array
from eval_lab.training.config import RankerConfig
from eval_lab.training.loop import by_size, rate_factor
from eval_lab.training.ranker_cases import Case

_BATCH, _SECOND_WIDTH, _ABSENT = 32, 16, -1e4
_SPARING = 0.015  # what an unwanted row above the threshold costs, beside a wanted one below it
_VECTOR_DECAY = 2e-4
_SOURCE_POWER = 0.5  # a source weighs as the root of its size


class _Batch(NamedTuple):
    places: list[int]
    features: Tensor
    vectors: Tensor
    queries: Tensor
    needs: Tensor
    present: Tensor
    weights: Tensor


class Network(nn.Module):
    def __init__(self, features: int, width: int, vectors: Tensor) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(features, width), nn.Linear(width, _SECOND_WIDTH)
        self.out = nn.Linear(_SECOND_WIDTH, 1)
        self.telling = nn.Parameter(torch.zeros(vectors.shape[1]))
        self.needy = nn.Parameter(torch.zeros(vectors.shape[1]))
        self._vectors = vectors

    def forward(self, batch: _Batch) -> Tensor:
        fit = self.out(self.second(self.first(batch.features).relu()).relu())[..., 0]
        used, places = batch.vectors.unique(return_inverse=True)
        priors = (self._vectors[used] @ self.telling)[places] + (batch.queries @ self.needy)[
            :, None
        ]
        return (fit + priors).masked_fill(~batch.present, _ABSENT)

    def loss(self, batch: _Batch) -> Tensor:
        """Each need should outrank the rest and pass 0. With no need, nothing should."""
        logits, is_met = self(batch), batch.needs.any(dim=2)
        wanted = logits[:, None].masked_fill(~batch.needs, _ABSENT).logsumexp(dim=2)
        others = logits.masked_fill(batch.needs.any(dim=1), _ABSENT)
        rest = others.logsumexp(dim=1)
        missed = softplus(rest[:, None] - wanted) + softplus(-wanted)
        needy = (missed * is_met).sum(dim=1) / is_met.sum(dim=1).clamp(min=1)
        needy = needy + _SPARING * softplus(others).sum(dim=1)
        losses = torch.where(is_met.any(dim=1), needy, softplus(rest))
        decay = self.telling.square().sum() + 0.3 * self.needy.square().sum()
        return (losses * batch.weights).mean() + _VECTOR_DECAY * decay


def fit_folds(
    cases: Sequence[Case], folds: Sequence[int], vectors: Array, config: RankerConfig
) -> tuple[dict[str, Array], list[Array]]:
    """The arrays of a `Ranker`, and each case's logits from the network that did not see it."""
    every = np.concatenate([case.features for case in cases[::3]]).astype(np.float32)
    mean, spread = every.mean(axis=0), every.std(axis=0) + 0.02
    weights = source_weights(cases)
    weights *= [not len(case.needs) or case.needs.any() for case in cases]

    def batches(fold: int) -> list[_Batch]:
        places = [place for place, own in enumerate(folds) if own == fold]
        groups = by_size(places, lambda place: len(cases[place].vectors), _BATCH)
        return [_batch(group, cases, weights, mean, spread) for group in groups]

    by_fold = [batches(fold) for fold in range(config.folds)]
    networks = []
    logits: dict[int, Any] = {}
    for fold, held in enumerate(by_fold):
        torch.manual_seed(config.seed + fold)
        networks.append(network := Network(len(mean), config.width, torch.from_numpy(vectors)))
        _fit(network, [batch for group in by_fold if group is not held for batch in group], config)
        with torch.no_grad():
            for batch in held:
                logits |= zip(batch.places, network(batch).numpy(), strict=True)
    unseen = [logits[place][: len(case.vectors)] for place, case in enumerate(cases)]
    return _arrays(networks, mean, spread), unseen


def source_weights(cases: Sequence[Case]) -> Array:
    sizes = Counter(case.source for case in cases)
    weights = np.array([sizes[case.source] ** -_SOURCE_POWER for case in cases])
    return weights / weights.mean()


def _fit(network: Network, batches: list[_Batch], config: RankerConfig) -> None:
    priors: dict[str, Any] = {
        "params": [network.telling, network.needy],
        "lr": 3 * config.learning_rate,
        "weight_decay": 0,
    }
    layers = [
        p for layer in (network.first, network.second, network.out) for p in layer.parameters()
    ]
    optimiser = torch.optim.AdamW(
        [priors, {"params": layers}], config.learning_rate, weight_decay=0.1
    )
    rng = random.Random(config.seed)
    steps = [batch for _ in range(config.epochs) for batch in rng.sample(batches, len(batches))]
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda n: rate_factor(n + 1, len(steps))
    )
    for batch in steps:
        optimiser.zero_grad()
        network.loss(batch).backward()
        optimiser.step()
        schedule.step()


def _batch(
    places: list[int], cases: Sequence[Case], weights: Array, mean: Array, spread: Array
) -> _Batch:
    group = [cases[place] for place in places]
    shape = len(group), max(len(case.vectors) for case in group)
    features, vectors = np.zeros((*shape, len(mean)), np.float32), np.full(shape, -1)
    needs = np.zeros((len(group), max(1, *(len(case.needs) for case in group)), shape[1]), bool)
    for row, case in enumerate(group):
        count = len(case.vectors)
        features[row, :count], vectors[row, :count] = (case.features - mean) / spread, case.vectors
        needs[row, : len(case.needs), :count] = case.needs
    arrays = (
        features,
        vectors,
        np.array([c.query for c in group]),
        needs,
        vectors >= 0,
        weights[places],
    )
    return _Batch(places, *map(torch.from_numpy, arrays))


def _arrays(networks: Sequence[Network], mean: Array, spread: Array) -> dict[str, Array]:
    def stacked(name: str) -> Array:
        return np.array([network.state_dict()[name].numpy().T for network in networks])

    first = stacked("first.weight") / spread[:, None]  # so that features need no scaling
    return {
        "first": first,
        "first_bias": (stacked("first.bias") - mean @ first)[:, None],
        "second": stacked("second.weight"),
        "second_bias": stacked("second.bias")[:, None],
        "out": stacked("out.weight"),
        "bias": stacked("out.bias").mean(),
        "telling": stacked("telling").mean(axis=0),
        "needy": stacked("needy").mean(axis=0),
    }
