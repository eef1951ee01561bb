"""How far the reader is from its labels."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from eval_lab.seam.memory import ACTS, BEGINS, FACT, FLAGS, NAMED
from eval_lab.training.reader_labels import ROW_TOKENS, UNKNOWN
from eval_lab.training.reader_model import Logits

Batch = Mapping[str, Tensor]  # the fields of `TOKEN`

_TOKEN_WEIGHT = 0.2  # against a span's or a turn's


def error(logits: Logits, batch: Batch) -> Tensor:
    """A span counts once, however many tokens it has."""
    shares = 1 / batch["span_length"].clamp(min=1)
    flags, acts = batch["flags"].float(), batch["acts"].float()
    weights = shares[..., None].repeat(1, 1, len(FLAGS))
    weights[..., FACT], weights[..., [BEGINS, NAMED]] = _TOKEN_WEIGHT, 2 * _TOKEN_WEIGHT
    losses = [
        _binary(logits.flags, flags, weights * (flags != UNKNOWN)),
        _binary(logits.acts, acts, 1 + acts),  # an act counts double, and an unknown one not at all
        _choice(logits.topics, batch["topic"]) * shares,
        _choice(logits.voices, batch["voice"]) * _TOKEN_WEIGHT / 2,
        _choice(logits.subjects, _subjects(batch)) * shares[..., None],
    ]
    return torch.stack([loss.sum() for loss in losses]).sum() / (_TOKEN_WEIGHT * shares.numel())


def agreement(logits: Logits, batch: Batch) -> dict[str, tuple[Tensor, Tensor]]:
    """For each thing that is labelled, the guesses and the labels."""
    pairs = {
        **{f"flag {f}": (logits.flags[..., f] > 0, batch["flags"][..., f]) for f in FLAGS},
        **{act: (logits.acts[..., a] > 0, batch["acts"][..., a]) for a, act in enumerate(ACTS)},
        "topic": (logits.topics.argmax(-1), batch["topic"]),
        "subject": (logits.subjects.argmax(-1), _subjects(batch)),
    }
    return {
        name: (guess[truth != UNKNOWN], truth[truth != UNKNOWN])
        for name, (guess, truth) in pairs.items()
    }


def _subjects(batch: Batch) -> Tensor:
    """A row is seen twice: first as the earlier turns, and then as a token's own."""
    places, turns = batch["subject"], batch["turn"]
    turns_there = turns.gather(1, places.clamp(min=0).flatten(1)).view_as(places)
    return places + ROW_TOKENS * ((turns_there == turns[..., None]) & (places != UNKNOWN))


def _binary(logits: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, wanted.clamp(min=0), reduction="none") * weights


def _choice(logits: Tensor, wanted: Tensor) -> Tensor:
    rows = logits.flatten(0, -2)
    losses = cross_entropy(rows, wanted.flatten(), reduction="none", ignore_index=UNKNOWN)
    return losses.view_as(wanted)
