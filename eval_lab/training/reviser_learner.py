"""The reviser's classifier of pairs, and its loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from eval_lab.seam.memory import OPENING_TOKENS, Array, Relation, pair_segments
from eval_lab.training.config import TopConfig
from eval_lab.training.frozen import frozen_states, tokenised
from eval_lab.training.loop import by_size
from eval_lab.training.modules import PADDING, PairClassifier
from eval_lab.training.reviser_calibration import best_thresholds, rates
from eval_lab.training.reviser_pairs import Pair
from eval_lab.training.trunk import DEVICE

_TEMPERATURE = 2.0
_UNLABELLED = -100  # what `cross_entropy` skips


class Learner:
    def __init__(self, top: TopConfig, seed: int, teacher: "Learner | None" = None) -> None:
        torch.manual_seed(seed)
        self.classifier, self._top, self._teacher = PairClassifier(top), top, teacher

    def size(self, pair: Pair) -> int:
        return sum(map(len, self._ids(pair)))

    def loss(self, batch: Sequence[Pair]) -> Tensor:
        labels = [_UNLABELLED if pair.relation is None else pair.relation for pair in batch]
        logits = self._logits(*(inputs := self._inputs(batch)))
        wanted = torch.tensor(labels, device=DEVICE)
        loss = cross_entropy(logits, wanted, reduction="none", label_smoothing=0.02).mean()
        if not self._teacher:
            return loss
        with torch.no_grad():
            taught = (self._teacher._logits(*inputs) / _TEMPERATURE).softmax(dim=1)
        return (loss + _TEMPERATURE**2 * cross_entropy(logits / _TEMPERATURE, taught)) / 2

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> Array:
        """For each pair, the probability of each `Relation`."""
        self.classifier.to(DEVICE).eval()
        scores = np.zeros((len(pairs), len(Relation)))
        for places in by_size(range(len(pairs)), lambda place: self.size(pairs[place]), 256):
            logits = self._logits(*self._inputs([pairs[place] for place in places]))
            scores[places] = logits.softmax(dim=1).cpu().numpy()
        return scores

    def report(self, validation: list[Pair], max_loss_rate: float) -> str:
        scores = self.scores(validation)
        return str(rates(validation, scores, best_thresholds(validation, scores, max_loss_rate)))

    def hardest_first(self, independent: list[Pair]) -> list[Pair]:
        order = self.scores(independent)[:, Relation.INDEPENDENT].argsort()
        return [independent[place] for place in order]

    def _ids(self, pair: Pair) -> list[list[int]]:
        return [tokenised(self._top.backbone, text).ids[:OPENING_TOKENS] for text in pair.wordings]

    def _inputs(self, batch: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        sides = list(map(self._ids, batch))
        ids = np.zeros((len(batch), max(len(a) + len(b) for a, b in sides)), np.int64)
        segments = np.full_like(ids, PADDING)
        for row, (earlier, later) in enumerate(sides):
            ids[row, : len(earlier + later)] = earlier + later
            segments[row, : len(earlier + later)] = pair_segments(earlier, later)
        return torch.from_numpy(ids).to(DEVICE), torch.from_numpy(segments).to(DEVICE)

    def _logits(self, ids: Tensor, segments: Tensor) -> Tensor:
        states = frozen_states(self._top, ids, segments // 2)  # two segments to a side
        return self.classifier.logits(states, segments).float()
