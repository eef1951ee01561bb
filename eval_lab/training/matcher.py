"""Trains the context-persona matcher (section 4.2 of the paper)."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from eval_lab.seam.memory import turn_segments
from eval_lab.training import matcher_data
from eval_lab.training.config import Folders, MatcherConfig
from eval_lab.training.export import staged_part
from eval_lab.training.loop import Task, by_size, fit, some
from eval_lab.training.matcher_calibration import calibrate
from eval_lab.training.matcher_data import Example
from eval_lab.training.modules import PADDING, ContextEncoder, VectorMap
from eval_lab.training.trunk import DEVICE, Trunk, padded

_TEMPERATURE = 0.07
_LIKELY_POSITIVE = 0.55  # another session's fact this close to a positive is no safe negative


def triplet_loss(similarity: Tensor, positive: Tensor, negative: Tensor, margin: float) -> Tensor:
    """The mean of max(sim(c, neg) - sim(c, pos) + margin, 0). The paper misprints the sign."""
    rows, columns = positive.nonzero(as_tuple=True)
    hinges = (similarity[rows] - similarity[rows, columns, None] + margin).relu()
    return hinges[negative[rows]].sum() / negative[rows].sum().clamp(min=1)


class Learner(nn.Module):
    def __init__(self, config: MatcherConfig, contexts: Trunk, facts: Trunk) -> None:
        super().__init__()
        self.context = ContextEncoder(config.top)
        self.persona = VectorMap(self.context.top.width)
        self._config, self._contexts, self._facts = config, contexts, facts

    def size(self, example: Example) -> int:
        return sum(len(self._contexts[turn].ids) for turn in example.turns)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        similarity, need, positive, negative, vectors = self._compare(batch)
        wanted = positive.any(dim=1)
        loss = triplet_loss(similarity, positive, negative, self._config.margin)
        loss = loss + 0.3 * binary_cross_entropy_with_logits(need, wanted.float())

        # A softmax over other sessions' facts too, since a real memory is larger than a session.
        rows, columns = positive.nonzero(as_tuple=True)
        rivals = negative[rows] | (
            (vectors[columns] @ vectors.T < _LIKELY_POSITIVE) & ~positive[rows]
        )
        rivals[torch.arange(len(rows)), columns] = True
        logits = (similarity[rows] / _TEMPERATURE).masked_fill(~rivals, -1e4)
        softmax = nn.functional.cross_entropy(logits, columns, reduction="sum") / len(batch)
        return loss + self._config.softmax_weight * softmax

    def hit_rates(self, examples: Sequence[Example]) -> str:
        ranks = []
        for batch in by_size([e for e in examples if e.positives], self.size, 32):
            similarity, _, positive, negative, _ = self._compare(batch)
            best = similarity.masked_fill(~positive, -1).amax(dim=1, keepdim=True)
            ranks += ((similarity > best) & negative).sum(dim=1).tolist()
        return " ".join(f"hit@{k} {np.mean(np.array(ranks) < k):.3f}" for k in (1, 5) if ranks)

    def _compare(self, batch: Sequence[Example]) -> tuple[Tensor, ...]:
        states = [[self._contexts[turn].states for turn in example.turns] for example in batch]
        contexts, need = self.context(
            padded([np.concatenate(turns) for turns in states]),
            padded([turn_segments(list(map(len, turns))) for turns in states], PADDING),
        )
        texts = sorted({text for e in batch for text in (*e.positives, *e.negatives)})
        vectors = self._facts.vectors(texts)

        def mask(groups: list[tuple[str, ...]]) -> Tensor:
            return torch.tensor([[t in group for t in texts] for group in map(set, groups)]).to(
                DEVICE
            )

        positive, negative = mask([e.positives for e in batch]), mask([e.negatives for e in batch])
        return contexts @ self.persona(vectors).T, need, positive, negative & ~positive, vectors


def train(config: MatcherConfig, folders: Folders) -> dict[str, Any]:
    sources = matcher_data.gather(config, folders.data)
    if not sources or not all(next(iter(sources.values()))):
        raise ValueError("too few profiles to split off a validation set")
    training = {name: matcher_data.examples(profiles) for name, (profiles, _) in sources.items()}
    held = {name: matcher_data.examples(profiles) for name, (_, profiles) in sources.items()}
    every = [e for group in (*training.values(), *held.values()) for e in group]
    turns = {turn for example in every for turn in example.turns}
    facts = {fact for example in every for fact in (*example.positives, *example.negatives)}

    torch.manual_seed(config.seed)
    learner = Learner(
        config,
        Trunk(config.top.backbone, config.top.layer, folders.checkpoints).encode(turns),
        Trunk(config.top.backbone, None, folders.checkpoints).encode(facts),
    )
    chat, new, summaries = (training.pop(name, []) for name in ("msc", "refinement", "summaries"))
    if "dulemon" in training:
        training["dulemon"] *= config.dulemon_repeats
    core = [example for group in training.values() for example in group]

    def draw(rng: random.Random) -> list[Example]:
        drawn = some(chat, config.msc_per_epoch, rng)
        return [*(matcher_data.after_other_talk(example, core, rng) for example in core), *drawn]

    def report() -> str:
        return "; ".join(f"{name} {learner.hit_rates(group)}" for name, group in held.items())

    task = Task("matcher", draw, learner.size, learner.loss, report)
    key = (config.top, config.margin, config.softmax_weight)
    fit(learner, task, config.schedule, config.seed, folders.checkpoints, key)
    if refine := config.refine:

        def draw_more(rng: random.Random) -> list[Example]:
            earlier = draw(rng)
            replayed = rng.sample(earlier, round(refine.replay * len(earlier)))
            drawn = some(summaries, refine.summaries_per_epoch, rng)
            return [*new, *replayed, *drawn]

        task = Task("matcher-refine", draw_more, learner.size, learner.loss, report)
        fit(learner, task, refine, config.seed, folders.checkpoints, (key, config.schedule))

    graphs: dict[str, nn.Module] = {"context": learner.context, "persona": learner.persona}
    with staged_part("matcher", config.top, graphs, folders.out) as part:
        # Summaries repeat their turn's words, and would overrate the lexical match.
        validation = {n: held for n, (_, held) in sources.items() if held and n != "summaries"}
        part.spec["rarity"] = matcher_data.rarity(turns | facts)
        part.spec |= calibrate(part, validation, config)
    return part.spec["training"]
