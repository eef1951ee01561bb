"""Trains the reviser: a map that finds facts on the same subject, and a classifier of pairs."""

import random
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from torch import nn

from eval_lab.seam.memory import REVISION_CANDIDATES, decide
from eval_lab.training.config import Folders, ReviserConfig, Schedule
from eval_lab.training.export import staged_part
from eval_lab.training.loop import Task, fit
from eval_lab.training.reviser_calibration import calibrate
from eval_lab.training.reviser_data import ReviserData, gather
from eval_lab.training.reviser_learner import Learner
from eval_lab.training.reviser_mixture import Mixture
from eval_lab.training.reviser_pairs import Pair
from eval_lab.training.reviser_subjects import Subjects

_WORTH_READING = {"replaces": 0.7, "duplicate": 0.7}


class Course:
    """The models, in the order in which they need each other."""

    def __init__(self, config: ReviserConfig, data: ReviserData, folder: Path) -> None:
        self._config, self._folder = config, folder
        self._subjects = subjects = Subjects(config.top.backbone, config.seed, folder)
        self._mixture = Mixture(config, data, subjects.vectors, subjects.mapped)
        subjects.read(self._mixture.texts)
        task = Task("reviser-subject", self._mixture.related, lambda _: 0, subjects.map_loss)
        fit(subjects.map, task, config.subject_schedule, config.seed, folder, config.top)
        self.validation = self._mixture.validation()

    def graphs(self) -> dict[str, nn.Module]:
        config, mixture = self._config, self._mixture
        learner = Learner(config.top, config.seed)
        self._fit(learner, 1, mixture.first_pass, config.schedule)
        for number, schedule in enumerate(config.refine, 1):
            hardest = cache(partial(learner.hardest_first, mixture.remarks))
            draw = partial(mixture.further_pass, number, hardest)
            self._fit(learner, number + 1, draw, schedule)
        graphs: dict[str, nn.Module] = {"pair": learner.classifier, "subject": self._subjects.map}
        return graphs | self._screen(learner)

    def _fit(
        self,
        learner: Learner,
        number: int,
        draw: Callable[[random.Random], list[Pair]],
        schedule: Schedule,
    ) -> None:
        config = self._config
        report = partial(learner.report, self.validation, config.max_loss_rate)
        task = Task(f"reviser-pass{number}", draw, learner.size, learner.loss, report)
        fit(learner.classifier, task, schedule, config.seed, self._folder, config)

    def _screen(self, learner: Learner) -> dict[str, nn.Module]:
        """It learns the related pairs, and what the classifier makes of a memory's neighbours."""
        config, mixture, subjects = self._config, self._mixture, self._subjects
        if not config.screen:
            return {}
        count = config.screen.chat_facts * REVISION_CANDIDATES
        close = mixture.neighbours(count, random.Random(config.seed))
        judged = [
            pair._replace(relation=decide(scores, _WORTH_READING))
            for pair, scores in zip(close, learner.scores(close), strict=True)
        ]
        judged += mixture.near_misses + mixture.remarks
        task = Task(
            "reviser-screen", lambda rng: mixture.related(rng) + judged, len, subjects.screen_loss
        )
        fit(subjects.screen, task, config.screen, config.seed, self._folder, config)
        return {"screen": subjects.screen}


def train(config: ReviserConfig, folders: Folders) -> dict[str, Any]:
    course = Course(config, gather(config, folders.data), folders.checkpoints)
    with staged_part("reviser", config.top, course.graphs(), folders.out) as part:
        calibrate(part, course.validation, config.max_loss_rate, config.screen)
    return part.spec["training"]
