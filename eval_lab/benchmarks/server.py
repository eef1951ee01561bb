"""`lemon serve` under load, beside the same load on a memory in this process."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, repeat
from typing import Any

import httpx
import numpy as np

from eval_lab.benchmarks.harness import Bench, Figures
from eval_lab.benchmarks.workload import Workload
from lemon_agent import LemonError, connect

CLIENTS, USERS, LOG_MESSAGES, SAMPLES = 32, 1_000, 10_000, 5

_SERVE = "import sys; from lemon_agent.cli.main import main; sys.exit(main())"


@dataclass
class Load:
    """Turns, each an `observe` and a `recall`, dealt to the users in rotation."""

    clients: Sequence[Any]
    texts: Sequence[str]
    numbers: Iterator[int] = field(default_factory=count)
    seconds: list[float] = field(default_factory=list)
    errors: list[LemonError] = field(default_factory=list)
    crossed: list[object] = field(default_factory=list)

    def run(self, seconds: float) -> float:
        """Gives the turns that ended well, per second."""
        started, before = time.perf_counter(), len(self.seconds)
        with ThreadPoolExecutor(len(self.clients)) as pool:
            list(pool.map(self._play, self.clients, repeat(started + seconds)))
        return (len(self.seconds) - before) / (time.perf_counter() - started)

    def figures(self) -> dict[str, object]:
        median, slow = 1000 * np.percentile(self.seconds, [50, 99])
        return {
            "turns": len(self.seconds),
            "errors": len(self.errors),
            "results that were another user's": len(self.crossed),
            "turn, ms: median": median,
            "turn, ms: 99th percentile": slow,
        }

    def _play(self, memory: Any, deadline: float) -> None:
        while (started := time.perf_counter()) < deadline:
            try:
                self._turn(memory, next(self.numbers))
            except LemonError as error:
                self.errors.append(error)
            else:
                self.seconds.append(time.perf_counter() - started)

    def _turn(self, memory: Any, number: int) -> None:
        text, user_id = self.texts[number % len(self.texts)], f"user {number % USERS}"
        changes = memory.observe(text, user_id=user_id, metadata={"said by": user_id})
        found = memory.recall(text, user_id=user_id)
        given = [*(change.fact for change in changes), *found.user, *found.passages, *found.profile]
        self.crossed += [item for item in given if item.metadata["said by"] != user_id]


def under_load(bench: Bench) -> Figures:
    """The clients run on the server's machine, and take some of its processor."""
    messages = Workload.read(bench.data).messages
    texts = [turn.text for turn in messages]
    log = [{"role": turn.speaker, "content": turn.text} for turn in messages[-LOG_MESSAGES:]]

    with bench.memory() as memory:
        memory.warm_up()
        direct = Load([memory] * CLIENTS, texts)
        direct_rate = direct.run(bench.seconds)

    with _served(bench) as (url, key), ExitStack() as opened:
        clients = [opened.enter_context(connect(url, key)) for _ in range(CLIENTS)]
        served, rates, sizes = Load(clients, texts), [], {}
        for sample in range(1, SAMPLES + 1):
            rates.append(served.run(bench.seconds / SAMPLES))
            sizes[f"resident MB after {sample}/{SAMPLES}"] = _resident_megabytes(url, key)
        alone, beside = (Load(clients[:1], texts, served.numbers) for _ in range(2))
        alone.run(bench.seconds / 20)
        with _ingesting(clients[-1], log):
            beside.run(bench.seconds / 20)

    return {
        "in process": {"turns/s": direct_rate, **direct.figures()},
        "lemon serve": {
            "turns/s": np.mean(rates),
            **served.figures(),
            "% of the in-process rate": 100 * np.mean(rates) / direct_rate,
            **sizes,
        },
        "one client": alone.figures(),
        "one client, during an ingest": beside.figures(),
    }


@contextmanager
def _served(bench: Bench) -> Iterator[tuple[str, str]]:
    key = secrets.token_urlsafe()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-c", _SERVE, "serve", "--port", "0", "--memory", folder]
        command += ["--weights", str(bench.weights)] if bench.weights else []
        env = os.environ | {"LEMON_API_KEY": key}
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=log, text=True
        ) as server:
            try:
                if not (server.stdout and (announced := server.stdout.readline())):
                    log.seek(0)
                    raise LemonError(f"the server did not start: {log.read()}")
                yield announced.split()[-1], key
            finally:
                server.terminate()


def _resident_megabytes(url: str, key: str) -> float | str:
    page = httpx.get(f"{url}/metrics", headers={"Authorization": f"Bearer {key}"}, trust_env=False)
    found = re.search(r"^process_resident_memory_bytes (.+)", page.text, re.MULTILINE)
    return float(found[1]) / 1e6 if found else "Linux only"


@contextmanager
def _ingesting(memory: Any, log: list[Any]) -> Iterator[None]:
    """Another user's long ingest, which is broken off when the block ends."""
    is_wanted = True

    def check_in(*_: int) -> None:
        if not is_wanted:
            raise InterruptedError

    with ThreadPoolExecutor(1) as pool:
        ingest = pool.submit(memory.ingest, log, user_id="importer", progress=check_in)
        try:
            yield
        finally:
            is_wanted = False
        with suppress(InterruptedError):
            ingest.result()
