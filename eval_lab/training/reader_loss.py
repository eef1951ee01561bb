"""How far the reader is from its labels, and from its teacher."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from eval_lab.seam.memory import ABOUT_OTHER, ACTS, BEGINS, FACT, FLAGS, NAMED
from eval_lab.training.reader_labels import ROW_TOKENS, UNKNOWN
from eval_lab.training.reader_model import Logits

Batch = Mapping[str, Tensor]  # the fields of `TOKEN`

_TOKEN_WEIGHT = 0.2  # against a span's or a turn's
_TEMPERATURE = 2.0


def error(logits: Logits, batch: Batch) -> Tensor:
    """A span counts once, however many tokens it has."""
    shares = 1 / batch["span_length"].clamp(min=1)
    flags, acts = batch["flags"].float(), batch["acts"].float()
    losses = [
        _binary(logits.flags, flags, _flag_weights(shares, 1, 1) * (flags != UNKNOWN)),
        _binary(logits.acts, acts, 1 + acts),  # an act counts double, and an unknown one not at all
        _choice(logits.topics, batch["topic"]) * shares,
        _choice(logits.voices, batch["voice"]) * _TOKEN_WEIGHT / 2,
        _choice(logits.subjects, _subjects(batch)) * shares[..., None],
    ]
    return _mean(losses, shares)


def disagreement(logits: Logits, taught: Logits, batch: Batch) -> Tensor:
    """On every token, labelled or not. What describes a fact counts where the teacher sees one."""
    is_token, chances = (batch["turn"] != UNKNOWN).float(), taught.flags.sigmoid()
    in_fact = chances[..., FACT] * is_token
    forgets = taught.acts[..., ACTS.index("forget")].sigmoid()
    shares = in_fact * _TOKEN_WEIGHT
    weights = _flag_weights(shares, in_fact, forgets) * is_token[..., None]
    starts_turn = batch["turn"] != batch["turn"].roll(1, dims=1)
    own, taught = (Logits(*(part / _TEMPERATURE for part in each)) for each in (logits, taught))
    losses = [
        _binary(own.flags, taught.flags.sigmoid(), weights),
        _binary(own.acts, taught.acts.sigmoid(), (starts_turn * is_token)[..., None]),
        _choice(own.topics, taught.topics.softmax(-1)) * shares,
        _choice(own.voices, taught.voices.softmax(-1)) * is_token * _TOKEN_WEIGHT / 2,
        _choice(own.subjects, taught.subjects.softmax(-1))
        * (shares * chances[..., ABOUT_OTHER])[..., None],
    ]
    return _TEMPERATURE**2 * _mean(losses, shares)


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


def _flag_weights(shares: Tensor, begins: Tensor | float, named: Tensor | float) -> Tensor:
    weights = shares[..., None].repeat(1, 1, len(FLAGS))
    weights[..., FACT] = _TOKEN_WEIGHT
    weights[..., BEGINS], weights[..., NAMED] = (
        2 * _TOKEN_WEIGHT * begins,
        2 * _TOKEN_WEIGHT * named,
    )
    return weights


def _binary(logits: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, wanted.clamp(min=0), reduction="none") * weights


def _choice(logits: Tensor, wanted: Tensor) -> Tensor:
    """`wanted` holds either the right choices or their probabilities."""
    rows = wanted.flatten(0, -2) if wanted.is_floating_point() else wanted.flatten()
    unknown = -100 if wanted.is_floating_point() else UNKNOWN
    losses = cross_entropy(logits.flatten(0, -2), rows, reduction="none", ignore_index=unknown)
    return losses.view(logits.shape[:-1])


def _mean(losses: list[Tensor], tokens: Tensor) -> Tensor:
    return torch.stack([loss.sum() for loss in losses]).sum() / (_TOKEN_WEIGHT * tokens.numel())
