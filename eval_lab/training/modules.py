"""The trained parts, in torch. Each `forward` is the graph that is exported."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from eval_lab.seam.memory import CONTEXT_TURNS, SEGMENTS, Relation
from eval_lab.training.config import TopConfig
from eval_lab.training.trunk import attention_bias, load_backbone

PADDING = -1  # in `segments`


class Top(nn.Module):
    """Copies of the backbone's next layers, over the states of one or more texts side by side."""

    def __init__(self, config: TopConfig, segments: int) -> None:
        super().__init__()
        model, _ = load_backbone(config.backbone)
        if (end := config.layer + config.depth) > len(model.encoder.layer):
            raise ValueError(
                f"layer + depth is {end}; {config.backbone} has {len(model.encoder.layer)} layers"
            )
        self.width: int = model.config.hidden_size
        self.pretrained = copy.deepcopy(model.encoder.layer[config.layer : end]).requires_grad_()
        self.segments = nn.Embedding(segments, self.width)
        nn.init.normal_(self.segments.weight, std=0.02)

    def forward(self, states: Tensor, segments: Tensor) -> Tensor:
        mask = segments != PADDING
        states = states + self.segments(segments.clamp(min=0))
        for layer in self.pretrained:
            states = layer(states, attention_bias(mask))
        return states * mask[..., None]


def _mean(states: Tensor, mask: Tensor) -> Tensor:
    weights = mask[..., None].float()
    return (states * weights).sum(dim=1) / weights.sum(dim=1)


class ClauseClassifier(nn.Module):
    """The paper's encoder and CNN (Kim 2014), pooled over each clause of a message."""

    def __init__(
        self, config: TopConfig, filters: int = 96, widths: tuple[int, ...] = (1, 3, 5)
    ) -> None:
        super().__init__()
        self.top = Top(config, len(SEGMENTS))
        self.convolutions = nn.ModuleList(
            nn.Conv1d(self.top.width, filters, width, padding=width // 2) for width in widths
        )
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(filters * len(widths), 4))

    def logits(self, states: Tensor, segments: Tensor, members: Tensor) -> Tensor:
        channels = self.top(states, segments).transpose(1, 2)
        features = torch.cat([conv(channels) for conv in self.convolutions], dim=1).relu()
        return self.head((features[:, None] * members[:, :, None]).max(dim=-1).values)

    def forward(self, states: Tensor, segments: Tensor, members: Tensor) -> Tensor:
        return self.logits(states, segments, members).sigmoid()


class VectorMap(nn.Module):
    """A correction to the backbone's vector, which starts as none."""

    def __init__(self, width: int) -> None:
        super().__init__()
        out = nn.Linear(2 * width, width)
        nn.init.zeros_(out.weight)
        nn.init.zeros_(out.bias)
        self.correction = nn.Sequential(
            nn.LayerNorm(width), nn.Dropout(0.1), nn.Linear(width, 2 * width), nn.GELU(), out
        )
        self._scale = width**-0.5

    def forward(self, vector: Tensor) -> Tensor:
        vector = functional.normalize(vector, dim=-1)
        return functional.normalize(vector + self._scale * self.correction(vector), dim=-1)


class ContextEncoder(nn.Module):
    """Gives a vector to match with personas, and a logit for whether any is needed at all."""

    def __init__(self, config: TopConfig) -> None:
        super().__init__()
        self.top = Top(config, CONTEXT_TURNS)
        self.map = VectorMap(self.top.width)
        self.need = nn.Linear(self.top.width, 1)

    def forward(self, states: Tensor, segments: Tensor) -> tuple[Tensor, Tensor]:
        latest = _mean(self.top(states, segments), segments == 0)
        return self.map(latest), self.need(latest)[:, 0]


class PairClassifier(nn.Module):
    """Reads an earlier and a later statement together, and gives their `Relation`."""

    def __init__(self, config: TopConfig) -> None:
        super().__init__()
        self.top = Top(config, segments=4)
        width = self.top.width
        self.head = nn.Sequential(
            nn.Linear(4 * width, width), nn.GELU(), nn.Dropout(0.1), nn.Linear(width, len(Relation))
        )

    def logits(self, states: Tensor, segments: Tensor) -> Tensor:
        states = self.top(states, segments)
        earlier = _mean(states, (segments != PADDING) & (segments < 2))
        later = _mean(states, segments >= 2)
        return self.head(
            torch.cat([earlier, later, (earlier - later).abs(), earlier * later], dim=1)
        )

    def forward(self, states: Tensor, segments: Tensor) -> Tensor:
        return self.logits(states, segments).softmax(dim=-1)


class PairScreen(nn.Module):
    """Guesses from vectors alone whether a pair is related, and so worth reading.

    `vector` and `other` are the subjects of the earlier and the later fact. A subject leaves out
    whether a fact tells of a change, so it reads the `stored` vectors of both too.
    """

    def __init__(self, width: int, hidden: int = 256) -> None:
        super().__init__()
        self.side = _perceptron(width, 2 * hidden, hidden, dropout=0.1)
        self.head = _perceptron(width + 4 * hidden, hidden, 1, dropout=0.2)
        self._scale = width**0.5

    def logits(self, vector: Tensor, other: Tensor, stored: Tensor) -> Tensor:
        """A correction to the closeness of the subjects."""
        a, b = self.side(self._scale * stored).unbind(dim=1)
        shared = vector * other
        features = torch.cat([self._scale**2 * shared, a * b, (a - b).abs(), a, b], dim=1)
        return 8 * (shared.sum(dim=1) - 0.5) + self.head(features)[:, 0]

    def forward(self, vector: Tensor, other: Tensor, stored: Tensor) -> Tensor:
        return self.logits(vector, other, stored).sigmoid()


def _perceptron(width: int, hidden: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.Dropout(dropout),
        nn.Linear(width, hidden),
        nn.GELU(),
        nn.Dropout(dropout),
        nn.Linear(hidden, outputs),
    )
