"""LongMemEval (Wu et al. 2025): questions about long histories with an assistant. To evaluate.

The official file gives each question a history of its own. An excerpt has the questions with their
evidence turns alone, in `evidence.jsonl`, and a few histories to hide them in, `filler-*.jsonl`.
"""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from eval_lab.datasets.files import locate, parse_each
from eval_lab.datasets.quiz import Question, Quiz

_FILLERS = "longmemeval/filler-*.jsonl"
_MIN_ANSWER_CHARS = 4


def read(root: Path, *, verbatim: bool = False) -> list[Quiz]:
    """With `verbatim`, only the questions whose answer stands word for word in their evidence."""
    keep = _is_verbatim if verbatim else lambda quiz: True
    patterns = ("longmemeval/longmemeval_s*.json", "longmemeval/evidence.jsonl")
    path = locate(root, "longmemeval", *patterns)[0]
    if path.suffix == ".json":
        return list(filter(keep, parse_each(path, _with_history)))
    return _hidden_in_fillers(root, path, keep)


def histories(root: Path) -> list[list[dict[str, str]]]:
    """Logs to time: an excerpt's fillers, or else the first two of the official file."""
    fillers = [parse_each(path, dict) for path in sorted(root.glob(_FILLERS))]
    return fillers or [quiz.messages for quiz in read(root)[:2]]


def _is_verbatim(quiz: Quiz) -> bool:
    [question] = quiz.questions
    answer = question.answer.casefold()
    return (
        len(answer) >= _MIN_ANSWER_CHARS
        and answer not in question.text.casefold()
        and any(answer in text.casefold() for text in quiz.evidence(question))
    )


def _with_history(row: dict[str, Any]) -> Quiz:
    turns = [
        {**turn, "timestamp": _time(date).isoformat()}
        for date, session in zip(row["haystack_dates"], row["haystack_sessions"], strict=True)
        for turn in session
    ]
    messages = _messages(row["question_id"], turns)
    evidence = (m["id"] for m, turn in zip(messages, turns, strict=True) if turn.get("has_answer"))
    kind, at = _kind(row["question_id"], row["question_type"]), _time(row["question_date"])
    question = Question(row["question"], str(row["answer"]), frozenset(evidence), kind, at)
    return Quiz(messages, [question])


def _evidence_alone(row: dict[str, Any]) -> Quiz:
    messages, at = _messages(row["id"], row["evidence"]), datetime.fromisoformat(row["asked_at"])
    evidence, kind = frozenset(m["id"] for m in messages), _kind(row["id"], row["type"])
    return Quiz(messages, [Question(row["question"], str(row["answer"]), evidence, kind, at)])


def _hidden_in_fillers(root: Path, path: Path, keep: Callable[[Quiz], bool]) -> list[Quiz]:
    asked = list(filter(keep, parse_each(path, _evidence_alone)))
    fillers, quizzes = locate(root, "longmemeval", _FILLERS), []
    for number, filler in enumerate(fillers):
        share = asked[number :: len(fillers)]
        messages = _messages(filler.stem, parse_each(filler, dict))
        messages += [message for quiz in share for message in quiz.messages]
        messages.sort(key=lambda message: datetime.fromisoformat(message["at"]))
        quizzes.append(Quiz(messages, [quiz.questions[0] for quiz in share]))
    return quizzes


def _messages(source: str, turns: Iterable[dict[str, Any]]) -> list[dict[str, str]]:
    return [
        {"role": t["role"], "content": t["content"], "id": f"{source}:{n}", "at": t["timestamp"]}
        for n, t in enumerate(turns)
    ]


def _kind(question_id: str, kind: str) -> str:
    return "abstention" if question_id.endswith("_abs") else kind


def _time(text: str) -> datetime:
    return datetime.strptime(re.sub(r"\(\w+\) ", "", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
