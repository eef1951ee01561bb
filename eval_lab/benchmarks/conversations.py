"""What is recalled from whole conversations, beside a baseline that keeps everything."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import fmean

from eval_lab import metrics
from eval_lab.benchmarks import keep_everything
from eval_lab.benchmarks.harness import OURS, Bench, Table, Tally, numbered
from eval_lab.benchmarks.keep_everything import KeepEverything
from eval_lab.datasets import everyday, locomo, longmemeval, memsim, realtalk
from eval_lab.datasets.quiz import Question, Quiz
from eval_lab.seam.memory import load_parts
from lemon_agent import Passage, ScoredFact

_WORDS, _RANKED = 200, 40
_REQUESTS = 200
_SIZE = "characters in the block"


def locomo_evidence(bench: Bench) -> Table:
    return _evidence_within_words(bench, "locomo", locomo.read(bench.data))


def realtalk_evidence(bench: Bench) -> Table:
    return _evidence_within_words(bench, "realtalk", realtalk.read(bench.data))


def longmemeval_answers(bench: Bench) -> Table:
    def holds(block: str, _: Quiz, question: Question) -> bool:
        return question.answer.casefold() in block.casefold()

    quizzes = longmemeval.read(bench.data, verbatim=True)
    return _in_the_block(bench, "longmemeval", quizzes, "answer in the block", holds)


def memsim_evidence(bench: Bench) -> Table:
    def holds(block: str, quiz: Quiz, question: Question) -> bool:
        return all(
            re.findall(r"[^，。！？；]+", text)[-1] in block for text in quiz.evidence(question)
        )

    quizzes = [
        replace(quiz, questions=[replace(question, kind=kind) for question in quiz.questions])
        for kind, cases in memsim.read(bench.data).items()
        for quiz in cases
    ]
    return _in_the_block(bench, "memsim", quizzes, "all evidence in the block", holds)


def unrelated_requests(bench: Bench) -> Table:
    """What a long history adds to requests that have nothing to do with it."""
    tally, tasks = Tally(), everyday.tasks(bench.data, "test")
    history = longmemeval.read(bench.data, verbatim=True)[0]
    with bench.memory() as memory:
        memory.ingest(history.messages, user_id="ana")
        for task in random.Random(0).sample(tasks, min(_REQUESTS, len(tasks))):
            recall = memory.recall(task.turns[0].text, user_id="ana", at=history.questions[0].at)
            tally.add(OURS, _SIZE, [len(recall.prompt())])
            tally.add(
                OURS,
                "nothing but the profile",
                [not (recall.user or recall.bot or recall.passages)],
            )
    return tally.table(metrics.mean)


def _evidence_within_words(bench: Bench, name: str, quizzes: Sequence[Quiz]) -> Table:
    tally = Tally()
    with bench.memory() as memory:
        for user, quiz in numbered(quizzes, name):
            memory.ingest(quiz.messages, user_id=user)
            baseline = _baseline(bench, quiz) if bench.baselines else None
            for question in (q for q in quiz.questions if q.evidence):
                recall = memory.recall(question.text, user_id=user, k=_RANKED, min_score=0)
                ranking: list[ScoredFact | Passage] = [*recall.user, *recall.bot, *recall.passages]
                ranking.sort(key=lambda said: -said.score)
                ours = [(f"{s.in_reply_to or ''} {s.text}", s.message_id) for s in ranking]
                found = {OURS: _first_words(ours)}
                if baseline:
                    theirs = baseline.rank(question.text)[:_WORDS]
                    found[keep_everything.NAME] = _first_words(
                        (s.text, s.message_id) for s in theirs
                    )
                for system, ids in found.items():
                    share = len(question.evidence & ids) / len(question.evidence)
                    tally.add(system, f"evidence within {_WORDS} words", [share])
    return tally.table(metrics.mean)


def _first_words(ranking: Iterable[tuple[str, str | None]]) -> set[str | None]:
    """The messages that the first words of a ranking come from."""
    pieces = list(ranking)
    totals = accumulate(len(text.split()) for text, _ in pieces)
    return {id_ for (_, id_), total in zip(pieces, totals, strict=True) if total <= _WORDS}


def _in_the_block(
    bench: Bench,
    name: str,
    quizzes: Sequence[Quiz],
    measure: str,
    holds: Callable[[str, Quiz, Question], bool],
) -> Table:
    """The baseline's block may be as long as ours is on average."""
    hits, sizes, lengths = Tally(), Tally(), []

    def score(system: str, block: str, quiz: Quiz, question: Question) -> None:
        hits.add(system, measure, right := holds(block, quiz, question))
        hits.add(system, f"{measure}, {question.kind}", right)
        sizes.add(system, _SIZE, [len(block)])
        if not right:
            bench.mistake(system, f"{name}: {measure}", question=question.text, got=block)

    with bench.memory() as memory:
        for user, quiz in numbered(quizzes, name):
            memory.ingest(quiz.messages, user_id=user)
            for question in quiz.questions:
                block = memory.recall(question.text, user_id=user, at=question.at).prompt()
                score(OURS, block, quiz, question)
                lengths.append(len(block))
    for _, quiz in numbered(quizzes if bench.baselines else [], keep_everything.NAME):
        baseline = _baseline(bench, quiz)
        for question in quiz.questions:
            block = baseline.block(question.text, round(fmean(lengths)))
            score(keep_everything.NAME, block, quiz, question)
    table = sizes.table(metrics.mean)
    return {system: row | table[system] for system, row in hits.table(metrics.proportion).items()}


def _baseline(bench: Bench, quiz: Quiz) -> KeepEverything:
    return KeepEverything(quiz.messages, load_parts(bench.weights)["matcher"].encoder)
