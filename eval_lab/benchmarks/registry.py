"""The benchmarks, by the names that `lemon-lab bench` takes."""

from collections.abc import Callable

from eval_lab.benchmarks import extraction, recall, revision
from eval_lab.benchmarks.harness import Bench, Table

BENCHMARKS: dict[str, Callable[[Bench], Table]] = {
    "extraction": extraction.cases,
    "msc": extraction.msc_turns,
    "requests": extraction.junk,
    "revision": revision.cases,
    "personas": revision.full_memory,
    "recall": recall.cases,
    "dulemon": recall.dulemon_ranking,
    "prefeval": recall.preferences,
    "locomo": recall.long_conversations,
}
