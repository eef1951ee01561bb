"""Answer accuracy, as others publish it: a model answers from the block, and another judges."""

import json
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from eval_lab import metrics
from eval_lab.benchmarks.harness import OURS, Bench, Table, Tally, numbered
from eval_lab.datasets import locomo, longmemeval
from eval_lab.datasets.quiz import Question, Quiz
from eval_lab.seam.memory import digest
from eval_lab.seam.plumbing import without_reasoning
from lemon_agent.generator import load_generator

SETS: dict[str, Callable[[Path], list[Quiz]]] = {
    "locomo": locomo.read,
    "longmemeval": longmemeval.read,
}

_ASK = """{block}

{today}Answer briefly from the memory above, and work out dates from when things were said. \
If it does not hold the answer, say so.

{question}"""
_JUDGE = """Grade a reply against a reference. {rule}

Question: {question}
Reference: {answer}
Reply: {reply}

Is the reply right? Say only yes or no."""
_HOLDS_ALL = "It is right if it gives the whole reference, or every step to it, in any words."
_SAME_THING = "It is right if it names the same thing or time, however long or differently worded."
# The criteria of LongMemEval's own judge, by the kind of question, in our words.
_RULES = {
    "temporal-reasoning": f"{_HOLDS_ALL} A count of days, weeks or months may be off by one.",
    "knowledge-update": "It is right if it gives the reference as the latest, even beside older.",
    "single-session-preference": "The reference is a rubric. The reply need not meet all of it, "
    "but must make right use of what the user has said about themselves.",
    "abstention": "The question has no answer. The reply is right if it says so.",
}


def accuracy(bench: Bench) -> Table:
    """Each answer and verdict is appended to a log, from which a second run goes on."""
    if not (bench.model and bench.judge):
        raise ValueError("bench qa needs --model and --judge")
    if bench.questions == 0:
        raise ValueError("--questions must be at least 1")
    hits, costs = Tally(), Tally()
    model = load_generator(bench.model)
    judge = model if bench.judge == bench.model else load_generator(bench.judge)
    bench.out.mkdir(parents=True, exist_ok=True)
    for name in bench.sets:
        answers = _Log(bench.out / f"{name}-answers.jsonl")
        verdicts = _Log(bench.out / f"{name}-verdicts.jsonl")
        for question, answer in _answers(bench, name, model, answers):
            rule = _SAME_THING if name == "locomo" else _RULES.get(question.kind, _HOLDS_ALL)
            prompt = _JUDGE.format(
                rule=rule, question=question.text, answer=question.answer, reply=answer["reply"]
            )
            if (key := digest(bench.judge, prompt)) not in verdicts.rows:
                verdicts.add(key, answer=answer["key"], **_reply(judge, prompt))
            right = bool(re.match(r"\W*yes\b", verdicts.rows[key]["reply"], re.IGNORECASE))
            hits.add(OURS, f"{name}: right", right)
            hits.add(OURS, f"{name}: right, {question.kind}", right)
            costs.add(OURS, f"{name}: characters a prompt", [len(answer["prompt"])])
            if answer["tokens"] is not None:  # a local model reports none
                costs.add(OURS, f"{name}: tokens a question", [answer["tokens"]])
    return {OURS: hits.table(metrics.proportion)[OURS] | costs.table(metrics.mean)[OURS]}


class _Log:
    """Rows by key, in a file of JSON Lines."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch()
        whole, newline, _ = path.read_bytes().rpartition(b"\n")  # a killed run tears its last line
        with path.open("r+b") as file:
            file.truncate(len(whole + newline))
        self.rows: dict[str, Any] = {row["key"]: row for row in map(json.loads, whole.splitlines())}

    def add(self, key: str, **values: Any) -> None:
        self.rows[key] = {"key": key, **values}
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(self.rows[key]) + "\n")


def _answers(
    bench: Bench, name: str, model: BaseChatModel, log: _Log
) -> Iterator[tuple[Question, dict[str, Any]]]:
    quizzes = SETS[name](bench.data)
    places = [(q, n) for q, quiz in enumerate(quizzes) for n in range(len(quiz.questions))]
    sample = set(random.Random(0).sample(places, min(bench.questions or len(places), len(places))))
    for number, (user, quiz) in enumerate(numbered(quizzes, name)):
        asked = {
            digest(bench.model, str(bench.weights), number, n, question.text): question
            for n, question in enumerate(quiz.questions)
            if (number, n) in sample
        }
        if unanswered := [key for key in asked if key not in log.rows]:
            with bench.memory() as memory:
                memory.ingest(quiz.messages, user_id=user)
                for key in unanswered:
                    text, at = asked[key].text, asked[key].at
                    block = memory.recall(text, user_id=user, at=at).prompt()
                    today = f"Today is {at.date()}. " if at else ""
                    prompt = _ASK.format(block=block, today=today, question=text)
                    log.add(key, prompt=prompt, **_reply(model, prompt))
        yield from ((question, log.rows[key]) for key, question in asked.items())


def _reply(model: BaseChatModel, prompt: str) -> dict[str, Any]:
    reply = model.invoke(prompt)
    tokens = reply.usage_metadata["total_tokens"] if reply.usage_metadata else None
    return {"reply": without_reasoning(reply.text), "tokens": tokens}
