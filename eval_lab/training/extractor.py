"""Trains the persona extractor in the paper's two stages (section 4.1)."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from eval_lab.datasets import labelled
from eval_lab.metrics import classification
from eval_lab.seam.memory import KEEP, Array, Extractor, layout
from eval_lab.training.clause_labels import UNKNOWN, Example, by_vote, from_message
from eval_lab.training.config import ExtractorConfig, Folders, Member, Refinement, Stage
from eval_lab.training.export import staged_part
from eval_lab.training.extractor_data import ExtractorData, gather
from eval_lab.training.loop import Task, by_size, fit, some
from eval_lab.training.modules import PADDING, ClauseClassifier
from eval_lab.training.trunk import Trunk, padded

Predict = Callable[[Sequence[Example]], list[Array]]
_THRESHOLDS = np.arange(0.3, 0.96, 0.05).round(2).tolist()


class Learner:
    """One of the five models."""

    def __init__(self, member: Member, trunk: Trunk, data: ExtractorData) -> None:
        torch.manual_seed(member.seed)
        self.member, self.model = member, ClauseClassifier(member)
        self._trunk, self._data, self._stages = trunk, data, list[Stage]()

    def train(self, name: str, stage: Stage, public: Sequence[Example], folders: Folders) -> None:
        def draw(rng: random.Random) -> list[Example]:
            drawn = some(public, stage.public_per_epoch, rng)
            ours = self._data.with_asides(rng)
            if isinstance(stage, Refinement):
                ours = self._data.refinement + rng.sample(ours, round(stage.replay * len(ours)))
            examples = [*ours, *drawn]
            return rng.sample(examples, round(self.member.sample * len(examples)))

        def report() -> str:
            return str(Validation(self._data, self.predict).at(0.5))

        self._stages.append(stage)
        seed = self.member.seed + 1_000 * len(self._stages)
        task = Task(name, draw, self._size, self._loss, report)
        fit(self.model, task, stage, seed, folders.checkpoints, (self.member, self._stages))

    @torch.no_grad()
    def predict(self, examples: Sequence[Example]) -> list[Array]:
        scores = {}
        for batch in by_size(examples, self._size, 64):
            for example, row in zip(batch, self._logits(batch).sigmoid().cpu(), strict=True):
                scores[example] = row[: len(example.clauses)].numpy()
        return [scores[example] for example in examples]

    def _states(self, example: Example) -> list[Array]:
        return [self._trunk[text].states for text in (example.question, example.window) if text]

    def _size(self, example: Example) -> int:
        return sum(map(len, self._states(example)))

    def _logits(self, batch: Sequence[Example]) -> Tensor:
        states = padded([np.concatenate(self._states(example)) for example in batch])
        layouts = [
            layout(e.clauses, self._trunk[e.window].offsets, self._size(e), e.speaker)
            for e in batch
        ]
        members = padded(
            [np.pad(m, [(0, 0), (0, states.shape[1] - m.shape[1])]) for _, m in layouts]
        )
        return self.model.logits(states, padded([s for s, _ in layouts], PADDING), members)

    def _loss(self, batch: Sequence[Example]) -> Tensor:
        logits = self._logits(batch)
        labels = padded([np.array(example.labels) for example in batch], UNKNOWN)
        known = labels != UNKNOWN
        weights = padded([np.full((len(e.labels), 4), e.weight) for e in batch])[known]
        loss = binary_cross_entropy_with_logits(
            logits[known], labels[known].float(), weights, reduction="sum"
        )
        for example, row in zip(batch, logits, strict=True):
            if example.holds_persona:
                # Some clause holds it; we are not told which.
                loss = loss + torch.nn.functional.softplus(-row[: len(example.clauses), KEEP].max())
        return loss / len(batch)


class Validation:
    def __init__(self, data: ExtractorData, predict: Predict) -> None:
        self._clauses = _keep_labels(data.clauses), _keep_scores(predict(data.clauses))
        self._turn_labels = np.array([example.holds_persona for example in data.turns], dtype=bool)
        self._turns, self._requests = (
            np.array([scores[:, KEEP].max() for scores in predict(examples)])
            for examples in (data.turns, data.requests)
        )

    def at(self, threshold: float) -> dict[str, float]:
        labels, scores = self._clauses
        figures = {"clause F1": classification(labels, scores >= threshold)["F1"]}
        if len(self._turns):
            figures["turn F1"] = classification(self._turn_labels, self._turns >= threshold)["F1"]
        if len(self._requests):
            figures["requests stored"] = float(np.mean(self._requests >= threshold))
        return {name: round(value, 4) for name, value in figures.items()}

    def quality(self, threshold: float = 0.5) -> float:
        return sum(value for name, value in self.at(threshold).items() if name.endswith("F1"))

    def best_threshold(self, max_request_rate: float) -> float:
        quiet = [t for t in _THRESHOLDS if self.at(t).get("requests stored", 0) <= max_request_rate]
        return max(quiet or _THRESHOLDS[-1:], key=self.quality)


def train(config: ExtractorConfig, folders: Folders) -> dict[str, Any]:
    data = gather(config, folders.data)
    test = [e for m in labelled.read(labelled.Message, split="test") for e in from_message(m)]
    texts = data.texts() | {text for e in test for text in (e.window, e.question) if text}
    trunk = cache(lambda backbone, layer: Trunk(backbone, layer, folders.checkpoints).encode(texts))
    learners = [Learner(m, trunk(m.backbone, m.layer), data) for m in config.members]

    def run(name: str, stage: Stage, public: list[Example]) -> tuple[Learner, dict[str, Any]]:
        for number, learner in enumerate(learners, 1):
            learner.train(f"extractor-{name}-{number}", stage, public, folders)
        validations = [Validation(data, learner.predict) for learner in learners]
        best = max(range(len(learners)), key=lambda index: validations[index].quality())
        kept = _keep_scores(learners[best].predict(test)) >= 0.5
        return learners[best], {
            "validation": [validation.at(0.5) for validation in validations],
            "best member": best + 1,
            "table 3": classification(_keep_labels(test), kept),
        }

    report: dict[str, Any] = {}
    weakly_labelled = [example for example in data.pool if example.holds_persona is not None]
    best, report["stage 1"] = run("stage1", config.stage1, weakly_labelled)
    if config.stage2:
        scores = [learner.predict(data.pool) for learner in tqdm(learners, desc="votes")]
        voted = [by_vote(e, row, config.votes) for e, *row in zip(data.pool, *scores, strict=True)]
        report["pool"] = {"utterances": len(voted), **_disagreement(scores)}
        best, report["stage 2"] = run("stage2", config.stage2, voted)
    if config.refine:
        best.train("extractor-refine", config.refine, weakly_labelled, folders)
    return export(best, data, report, config, folders)


def export(
    best: Learner,
    data: ExtractorData,
    report: dict[str, Any],
    config: ExtractorConfig,
    folders: Folders,
) -> dict[str, Any]:
    with staged_part("extractor", best.member, {"clauses": best.model}, folders.out) as part:
        score = Extractor(part).score
        final = Validation(
            data, lambda es: [score(e.text, e.clauses, e.speaker, e.question) for e in es]
        )
        part.spec["threshold"] = threshold = final.best_threshold(config.max_request_rate)
        report["by threshold"] = {t: final.at(t) for t in sorted({0.3, 0.5, 0.7, 0.9, threshold})}
        part.spec["training"] = report
    return report


def _keep_labels(examples: Sequence[Example]) -> Array:
    return np.array([labels[KEEP] == 1 for example in examples for labels in example.labels])


def _keep_scores(scores: Sequence[Array]) -> Array:
    return np.concatenate([np.zeros((0, 4)), *scores])[:, KEEP]


def _disagreement(scores: Sequence[Sequence[Array]]) -> dict[str, float]:
    votes = np.array([_keep_scores(member) >= 0.5 for member in scores])
    if not votes.size:
        return {}
    split = np.mean(votes.any(axis=0) & ~votes.all(axis=0))
    return {"clauses": votes.shape[1], "not unanimous": round(float(split), 4)}
