"""The reader, in torch."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from eval_lab.seam.memory import ACTS, FLAGS, READER_SEGMENTS, READER_TURNS, TOPICS, VOICES
from eval_lab.training.config import TopConfig
from eval_lab.training.frozen import HIDDEN
from eval_lab.training.modules import Top

_POINTER = 48
_UNSEEN = READER_TURNS + 1  # the distance of every token that is out of sight


class Logits(NamedTuple):
    """Each has a row for each token."""

    flags: Tensor
    topics: Tensor
    voices: Tensor
    subjects: Tensor  # where its subject's words start and end, among the earlier and own tokens
    acts: Tensor  # of its turn


class TurnReader(nn.Module):
    """Labels each token of a turn, looking at that turn and the few before it.

    The earlier turns are only looked at, as the frozen layers left them, which costs a sixth of
    reading them again.
    """

    def __init__(self, config: TopConfig) -> None:
        super().__init__()
        self.top = Top(config, len(READER_SEGMENTS))
        width = self.top.width
        self._heads: int = self.top.pretrained[0].attention.self.num_attention_heads
        # How far back each head looks. At first some keep to their turn, and others range widely.
        slopes = torch.linspace(0.2, 2.5, self._heads)
        steps = torch.arange(READER_TURNS + 1.0).sqrt()[:, None]
        self.reach = nn.Parameter((-steps * slopes).repeat(config.depth, 1, 1) / 10)
        self.pointer_reach = nn.Parameter(-steps.repeat(1, 2) / 10)
        self._sizes = [len(FLAGS), len(TOPICS), len(VOICES), len(ACTS) + 1, 2 * _POINTER]
        self.head = _perceptron(width, sum(self._sizes))
        self.names = _perceptron(width, 2 * _POINTER)

    def logits(self, states: Tensor, segments: Tensor, turns: Tensor) -> Logits:
        """For rows of many turns, each as it will be read in use."""
        states = states + self.top.segments(segments)
        return self._read(states, turns, states, turns)

    def forward(
        self,
        states: Tensor,
        segments: Tensor,
        earlier: Tensor,
        earlier_segments: Tensor,
        turns_back: Tensor,
    ) -> tuple[Tensor, ...]:
        flags, topics, voices, subjects, acts = self._read(
            states + self.top.segments(segments),
            torch.zeros_like(segments),
            earlier + self.top.segments(earlier_segments),
            -turns_back,
        )
        probabilities = flags.sigmoid(), topics.softmax(-1), voices.softmax(-1)
        return *probabilities, subjects, acts[:, 0].sigmoid()

    def _read(self, own: Tensor, turns: Tensor, earlier: Tensor, earlier_turns: Tensor) -> Logits:
        back = turns[:, :, None] - earlier_turns[:, None, :]
        apart = turns[:, :, None] != turns[:, None, :]
        back = back.masked_fill((back < 1) | (back > READER_TURNS), _UNSEEN)
        back = torch.cat([back, apart * _UNSEEN], dim=2)
        distances = (
            back.flatten(1)[:, None] == torch.arange(_UNSEEN + 1).to(back)[:, None]
        ).float()

        def bias(reach: Tensor) -> Tensor:  # kept at a tenth, so that it learns ten times as fast
            by_distance = pad(10 * reach.T, (0, 1), value=HIDDEN).expand(back.size(0), -1, -1)
            return (by_distance @ distances).unflatten(2, back.shape[1:])

        for layer, reach in zip(self.top.pretrained, self.reach, strict=True):
            own = self._attend(layer, own, torch.cat([earlier, own], dim=1), bias(reach))
        flags, topics, voices, votes, queries = self.head(own).float().split(self._sizes, -1)
        keys = _by_head(self.names(torch.cat([earlier, own], dim=1)), 2).transpose(2, 3)
        subjects = _by_head(queries, 2) @ keys / _POINTER**0.5 + bias(self.pointer_reach)
        # Each token votes on its turn's acts, and last of all says how much its vote weighs.
        acts = (votes[:, None, :, -1] + apart * HIDDEN).softmax(dim=-1) @ votes[..., :-1]
        return Logits(flags, topics, voices, subjects.transpose(1, 2).float(), acts.float())

    def _attend(self, layer: Any, own: Tensor, seen: Tensor, bias: Tensor) -> Tensor:
        """One of BERT's layers, with keys and values for more tokens than it has queries."""
        maps = layer.attention.self
        queries, keys, values = (
            _by_head(states, self._heads)
            for states in (maps.query(own), maps.key(seen), maps.value(seen))
        )
        scores = queries / queries.shape[-1] ** 0.5 @ keys.transpose(2, 3)
        found = (scores + bias).softmax(dim=-1) @ values
        own = layer.attention.output(found.transpose(1, 2).flatten(2), own)
        return layer.output(layer.intermediate(own), own)


def _perceptron(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Dropout(0.1), nn.Linear(width, width), nn.GELU(), nn.Linear(width, outputs)
    )


def _by_head(states: Tensor, heads: int) -> Tensor:
    return states.unflatten(-1, (heads, -1)).transpose(1, 2)
