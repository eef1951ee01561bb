"""The reviser's two models on stored vectors: the map of subjects, and the screen."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from eval_lab.seam.memory import unpunctuated
from eval_lab.training.modules import PairScreen, VectorMap
from eval_lab.training.reviser_pairs import Pair
from eval_lab.training.trunk import DEVICE, Trunk, load_backbone

_SAME_SUBJECT = 0.5  # stored facts this close may well share a subject, so are no negatives


class Subjects:
    def __init__(self, backbone: str, seed: int, checkpoints: Path) -> None:
        torch.manual_seed(seed)
        width = load_backbone(backbone)[0].config.hidden_size
        self.map, self.screen = VectorMap(width), PairScreen(width)
        self._trunk = Trunk(backbone, None, checkpoints)

    def read(self, texts: Iterable[str]) -> None:
        self._trunk.encode(map(unpunctuated, texts))

    def vectors(self, texts: Iterable[str]) -> Tensor:
        return self._trunk.vectors(map(unpunctuated, texts))

    @torch.no_grad()
    def mapped(self, texts: Iterable[str]) -> Tensor:
        return self.map(self.vectors(texts))

    def map_loss(self, related: Sequence[Pair]) -> Tensor:
        earlier = self.vectors(pair.earlier for pair in related)
        later = self.vectors(pair.later for pair in related)
        own = torch.eye(len(related), dtype=torch.bool, device=DEVICE)
        doubtful = (torch.maximum(earlier @ earlier.T, later @ later.T) > _SAME_SUBJECT) & ~own
        similarity = (self.map(later) @ self.map(earlier).T).masked_fill(doubtful, -1)
        return cross_entropy(similarity / 0.1, own.float())

    def screen_loss(self, batch: Sequence[Pair]) -> Tensor:
        stored = self.vectors(text for pair in batch for text in pair[:2]).unflatten(0, (-1, 2))
        with torch.no_grad():
            earlier, later = self.map(stored).unbind(dim=1)
        related = torch.tensor([float(bool(pair.relation)) for pair in batch], device=DEVICE)
        return binary_cross_entropy_with_logits(self.screen.logits(earlier, later, stored), related)
