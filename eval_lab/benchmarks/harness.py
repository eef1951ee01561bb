"""What every benchmark shares: the systems to compare, scratch memories, and a list of mistakes."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from eval_lab.datasets.files import parse_each
from eval_lab.metrics import Estimate
from lemon_agent import PersonaMemory, Settings

T = TypeVar("T")
Table = dict[str, dict[str, Estimate]]  # by system, then by measure
Figures = Mapping[str, Mapping[str, object]]  # the same, with or without intervals

OURS = "lemon-agent"


@dataclass
class Bench:
    data: Path
    weights: Path | None = None
    cases: Path | None = None
    baselines: bool = True
    generators: Sequence[str] = ("lemon-360m",)
    dialogues: str = "msc/test"
    replies: int = 100
    url: str | None = None
    seconds: int = 300
    checkout: Path | None = None
    model: str | None = None
    judge: str | None = None
    sets: Sequence[str] = ("locomo", "longmemeval")
    questions: int | None = None
    out: Path = Path("runs/qa")
    _mistakes: list[dict[str, Any]] = field(default_factory=list)

    def systems(self, others: Mapping[str, Settings] | None = None) -> dict[str, Settings]:
        baselines = {"paper's rules": Settings.paper(), **(others or {})} if self.baselines else {}
        systems = {OURS: Settings(), **baselines}
        return {name: replace(settings, weights=self.weights) for name, settings in systems.items()}

    @contextmanager
    def memory(self) -> Iterator[PersonaMemory]:
        """Ours alone, on a scratch store."""
        with replace(self, baselines=False).memories() as memories:
            yield memories[OURS]

    @contextmanager
    def memories(
        self, others: Mapping[str, Settings] | None = None
    ) -> Iterator[dict[str, PersonaMemory]]:
        """One memory for each system, all on one scratch store."""
        with tempfile.TemporaryDirectory() as folder, ExitStack() as opened:
            yield {
                name: opened.enter_context(PersonaMemory(folder, settings=settings))
                for name, settings in self.systems(others).items()
            }

    def suites(self, own: list[T], filename: str, parse: Callable[[Any], T]) -> dict[str, list[T]]:
        """Our test set and, if given, the cases in a file of that name."""
        given = {"cases": parse_each(self.cases / filename, parse)} if self.cases else {}
        return {"test": own, **given}

    def mistake(self, system: str, measure: str, **details: Any) -> None:
        if system in (OURS, *self.generators):
            self._mistakes.append({"measure": measure, **details})

    def write_errors(self, path: Path) -> None:
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in self._mistakes)
        path.write_text("".join(lines), encoding="utf-8")


class Tally:
    """Collects results by system and measure."""

    def __init__(self) -> None:
        self._results: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def add(self, system: str, measure: str, result: Any) -> None:
        self._results[system][measure].append(result)

    def table(self, estimate: Callable[[list[Any]], Estimate]) -> Table:
        table: Table = {}
        for system, measures in self._results.items():
            estimates = {measure: estimate(results) for measure, results in measures.items()}
            table[system] = {
                f"{measure} (n={e.n:,})": e for measure, e in sorted(estimates.items())
            }
        return table


def numbered(items: Sequence[T], name: str) -> Iterator[tuple[str, T]]:
    """Each item with a user id of its own, under a progress bar."""
    for number, item in enumerate(tqdm(items, desc=name, mininterval=2, leave=False)):
        yield f"{name} {number}", item
