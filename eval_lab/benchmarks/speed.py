"""A turn, the middleware, ingest, start-up and size, beside mem0 on the same backbone."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
from tqdm import trange

import lemon_agent
from eval_lab.benchmarks.harness import OURS, Bench, Figures
from eval_lab.benchmarks.workload import Workload
from eval_lab.datasets import longmemeval
from eval_lab.seam.memory import load_parts
from eval_lab.seam.plumbing import FileError, needs_extra
from lemon_agent import LemonError

FACTS, ROUNDS, TURNS_A_ROUND, LONG_RUN = 200, 3, 100, 1_000
HISTORY, EXCHANGES = 5_000, 100

_IN_CONTEXT, _CHECKOUT = f"{OURS}, three turns", "checkout"
_ROLES = {"user": "user", "bot": "assistant"}
_CONTESTANT = Path(__file__).with_name("contestant.py")

Table = dict[str, dict[str, float]]


@dataclass(frozen=True)
class _System:
    """`home` holds its stores, and `source` the lemon-agent that it imports."""

    kind: str
    home: Path
    source: Path = Path(lemon_agent.__file__).parent.parent

    def run(self, store: str, *, offline: bool = True, **work: Any) -> dict[str, Any]:
        """In a new process."""
        options = {"folder": str(self.home / store)}
        if self.kind == "mem0":
            options |= {key: load_parts(None)["matcher"].spec[key] for key in ("backbone", "width")}
        paths = filter(None, [str(self.source), os.environ.get("PYTHONPATH")])
        env = {"LEMON_CACHE": str(self.home / "cache"), "PYTHONPATH": os.pathsep.join(paths)}
        env |= {"HF_HUB_DISABLE_TELEMETRY": "1"} | ({"HF_HUB_OFFLINE": "1"} if offline else {})
        done = subprocess.run(
            [sys.executable, "-P", _CONTESTANT],
            input=json.dumps({"system": self.kind, "options": options, **work}),
            capture_output=True,
            text=True,
            env=os.environ | env,
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise LemonError(f"{self.home.name} failed: {cause}")
        return json.loads(done.stdout.splitlines()[-1])


def beside_mem0(bench: Bench) -> Figures:
    if not find_spec("resource"):
        raise LemonError("this benchmark reads peak memory with `resource`, which Windows lacks")
    if bench.weights:
        raise ValueError("this benchmark measures the shipped weights; leave out --weights")
    if bench.checkout and not (bench.checkout / "lemon_agent/__init__.py").exists():
        raise FileError(f"{bench.checkout} is no checkout of lemon-agent")
    with needs_extra("bench"):
        if bench.baselines and not find_spec("mem0"):
            raise ModuleNotFoundError(name="mem0")
    work, logs = Workload.read(bench.data), longmemeval.histories(bench.data)

    with tempfile.TemporaryDirectory() as scratch:
        systems = {OURS: _System("lemon", Path(scratch, OURS))}
        if bench.baselines:
            systems["mem0"] = _System("mem0", Path(scratch, "mem0"))
        if bench.checkout:
            systems[_CHECKOUT] = _System(
                "lemon", Path(scratch, _CHECKOUT), bench.checkout.resolve()
            )
        table = _turns(systems, work)
        for name, system in systems.items():
            if name != _CHECKOUT:
                table[name] |= _before_the_model(system, work)
            if name != "mem0":
                seconds = system.run("logs", logs=logs)["ingest"]
                table[name]["ingest of assistant logs, ms a message"] = (
                    1000 * seconds / sum(map(len, logs))
                )

    ours = table[OURS]
    for name in list(systems)[1:]:
        table[f"{name} ÷ {OURS}"] = {row: theirs / ours[row] for row, theirs in table[name].items()}
    return table


def _turns(systems: dict[str, _System], work: Workload) -> Table:
    """The systems take turns. Each round is on a copy of the same filled store."""
    first_use = {
        name: system.run("filled", offline=False, facts=work.facts[: 2 * FACTS], size=FACTS)
        for name, system in systems.items()
    }
    columns = {OURS: systems[OURS], _IN_CONTEXT: systems[OURS], **systems}
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in columns}
    for number in trange(ROUNDS, desc="speed", leave=False):
        contexts = work.contexts[number * TURNS_A_ROUND :][:TURNS_A_ROUND]
        for name, system in columns.items():
            shutil.copytree(system.home / "filled", system.home / (store := f"{name} {number}"))
            turns = contexts if name == _IN_CONTEXT else [context[-1:] for context in contexts]
            results[name].append(system.run(store, turns=turns))

    table = {name: _figures(rounds) for name, rounds in results.items()}
    long_run = systems[OURS].run("filled", turns=work.contexts[:LONG_RUN])
    stalls = [run["stall"] for run in (first_use[OURS], *results[OURS])]
    table[OURS][f"peak memory over {LONG_RUN:,} turns, MB"] = long_run["megabytes"]
    table[OURS]["longest stall of another thread while models load, ms"] = 1000 * max(stalls)
    return table


def _before_the_model(system: _System, work: Workload) -> dict[str, float]:
    """The history is the start of the messages, and the exchanges are from their end."""
    history = [{"role": _ROLES[t.speaker], "content": t.text} for t in work.messages[:HISTORY]]
    exchanges = [
        (asked.text, reply.text)
        for asked, reply in pairwise(work.messages)
        if (asked.speaker, reply.speaker) == ("user", "bot")
    ]
    delays = system.run("history", history=history, exchanges=exchanges[-EXCHANGES:])["delays"]
    return {f"before the model, {len(history):,} messages stored, median ms": 1000 * median(delays)}


def _figures(rounds: list[dict[str, Any]]) -> dict[str, float]:
    halves = [pair for result in rounds for pair in result["turns"]]
    turns = [1000 * (write + search) for write, search in halves]
    return {
        "one turn, median ms": median(turns),
        "one turn, mean ms": fmean(turns),
        "one turn, p95 ms": float(np.quantile(turns, 0.95)),
        "its recall alone, median ms": 1000 * median(search for _, search in halves),
        "import to first recall, s": median(result["start_up"] for result in rounds),
        "peak memory, MB": median(result["megabytes"] for result in rounds),
    }
