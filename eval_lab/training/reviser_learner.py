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
from eval_lab.training.trunk import DEVICE, padded


class Learner:
    def __init__(self, top: TopConfig, seed: int) -> None:
        torch.manual_seed(seed)
        self.classifier, self._top = PairClassifier(top), top

    def size(self, pair: Pair) -> int:
        return sum(map(len, self._ids(pair)))

    def loss(self, batch: Sequence[Pair]) -> Tensor:
        wanted = torch.tensor([pair.relation for pair in batch], device=DEVICE)
        return cross_entropy(self._logits(batch), wanted, label_smoothing=0.02)

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> Array:
        """For each pair, the probability of each `Relation`."""
        self.classifier.to(DEVICE).eval()
        scores = np.zeros((len(pairs), len(Relation)))
        for places in by_size(range(len(pairs)), lambda place: self.size(pairs[place]), 256):
            logits = self._logits([pairs[place] for place in places])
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

    def _logits(self, batch: Sequence[Pair]) -> Tensor:
        sides = list(map(self._ids, batch))
        ids = padded([np.array(earlier + later) for earlier, later in sides])
        segments = padded([pair_segments(earlier, later) for earlier, later in sides], PADDING)
        states = frozen_states(self._top, ids, segments // 2)  # two segments to a side
        return self.classifier.logits(states, segments).float()
