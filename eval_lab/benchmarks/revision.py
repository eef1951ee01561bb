"""What a new fact does to those already stored."""

from typing import Literal

from pydantic import BaseModel

from eval_lab import metrics
from eval_lab.benchmarks.harness import Bench, Table, Tally, numbered
from eval_lab.datasets import labelled, msc
from eval_lab.datasets.files import normalised
from lemon_agent import Settings

_BASELINES = {"cosine ≥ 0.8": Settings(revise=False, duplicate_threshold=0.8)}


class Case(BaseModel):
    lang: str
    old: str
    new: str
    relation: Literal["duplicate", "replaces", "independent"]

    def outcome(self, left: list[str]) -> tuple[str, bool]:
        if self.relation == "replaces":
            return "changes replaced", left == [self.new]
        if self.relation == "duplicate":
            return "duplicates merged", len(left) == 1
        return "independent facts lost", len(left) < 2


def cases(bench: Bench) -> Table:
    own = [
        Case(lang=row.lang, old=row.old, new=new, relation=relation)
        for row in labelled.read(labelled.Revision, split="test")
        for relation in ("duplicate", "replaces", "independent")
        for new in getattr(row, relation)
    ]
    tally = Tally()
    with bench.memories(_BASELINES) as memories:
        for suite, rows in bench.suites(own, "revision.jsonl", Case.model_validate).items():
            for user, case in numbered(rows, suite):
                for system, memory in memories.items():
                    for text in (case.old, case.new):
                        memory.remember(text, user_id=system + user)
                    left = [fact.text for fact in memory.facts(user_id=system + user)]
                    measure, happened = case.outcome(left)
                    tally.add(system, f"{suite}, {case.lang}: {measure}", happened)
                    if happened == (case.relation == "independent"):
                        bench.mistake(system, f"{suite}: {measure}", **case.model_dump(), left=left)
    return tally.table(metrics.proportion)


def full_memory(bench: Bench) -> Table:
    """The sentences of one persona all hold together, so every one that goes is a loss."""
    tally = Tally()
    with bench.memories(_BASELINES) as memories:
        for user, persona in numbered(msc.personas(msc.read(bench.data, "test")), "personas"):
            lines = list({normalised(line): line.strip() for line in persona}.values())
            for system, memory in memories.items():
                for line in lines:
                    memory.remember(line, user_id=system + user)
                left = [fact.text for fact in memory.facts(user_id=system + user)]
                tally.add(
                    system, "MSC test personas: facts lost", [line not in left for line in lines]
                )
                if lost := [line for line in lines if line not in left]:
                    bench.mistake(system, "facts lost", lost=lost, left=left)
    return tally.table(metrics.mean)
