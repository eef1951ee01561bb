"""One memory system in a process of its own, so that its start-up and its size can be measured.

It reads a job as JSON from standard input, and prints its figures as the last line of its output.
It uses the public API alone, so that it runs on any checkout of lemon-agent.
"""

import json
import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

_USER = "ana"
_EXCHANGES_A_CHAT = 10

Log = list[dict[str, str]]
Exchange = tuple[str, str]  # the user's message, and the reply


class Lemon:
    def __init__(self, folder: str) -> None:
        from lemon_agent import PersonaMemory

        self._memory = PersonaMemory(folder)

    def store(self, fact: str) -> None:
        self._memory.remember(fact, user_id=_USER)

    def count(self) -> int:
        return len(self._memory.facts(user_id=_USER))

    def write(self, context: list[str]) -> None:
        asked = context[-2] if len(context) > 1 else None
        self._memory.observe(context[-1], user_id=_USER, in_reply_to=asked)

    def search(self, context: list[str]) -> None:
        self._memory.recall(context, user_id=_USER)

    def ingest(self, log: Log, user_id: str) -> None:
        self._memory.ingest(log, user_id=user_id)

    def delays(self, exchanges: list[Exchange]) -> list[float]:
        """How much later an agent calls its model with the middleware than without it."""
        from lemon_agent.langchain import PersonaMemoryMiddleware

        bare = _until_the_model(exchanges, [])
        informed = _until_the_model(exchanges, [PersonaMemoryMiddleware(self._memory)])
        return [ours - usual for ours, usual in zip(informed, bare, strict=True)]


class Mem0:
    """With its LLM off it extracts and revises nothing: each message is stored whole."""

    def __init__(self, folder: str, backbone: str, width: int) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder, OPENAI_API_KEY="unused")
        from mem0 import Memory

        store = {"path": f"{folder}/qdrant", "embedding_model_dims": width, "on_disk": True}
        self._memory = Memory.from_config(
            {
                "embedder": {"provider": "huggingface", "config": {"model": backbone}},
                "vector_store": {"provider": "qdrant", "config": store},
            }
        )

    def store(self, fact: str) -> None:
        self.write([fact])

    def count(self) -> int:
        return len(self._memory.get_all(filters={"user_id": _USER}, top_k=10_000)["results"])

    def write(self, context: list[str]) -> None:
        self._memory.add(context[-1], user_id=_USER, infer=False)

    def search(self, context: list[str]) -> None:
        self._memory.search(context[-1], filters={"user_id": _USER}, top_k=5)

    def ingest(self, log: Log, user_id: str) -> None:
        """Only to fill it: the vectors are made in batches, which `add` does not do."""
        texts, embedder = [message["content"] for message in log], self._memory.embedding_model
        vectors = dict(zip(texts, embedder.embed_batch(texts), strict=True))
        with patch.object(embedder, "embed", lambda text, *_: vectors[text]):
            self._memory.add(log, user_id=user_id, infer=False)

    def delays(self, exchanges: list[Exchange]) -> list[float]:
        """Its search alone."""
        return [_timed(self.search, [asked]) for asked, _ in exchanges]


def _until_the_model(exchanges: list[Exchange], middleware: list[Any]) -> list[float]:
    """The time from each `invoke` to the call of a model that answers at once."""
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langgraph.checkpoint.memory import InMemorySaver

    def replies() -> Iterator[str]:
        for _, reply in exchanges:
            seconds.append(time.perf_counter() - started)
            yield reply

    seconds: list[float] = []
    model = GenericFakeChatModel(messages=replies())
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    for number, (asked, _) in enumerate(exchanges):
        chat = {"user_id": _USER, "thread_id": str(number // _EXCHANGES_A_CHAT)}
        started = time.perf_counter()
        agent.invoke({"messages": [{"role": "user", "content": asked}]}, {"configurable": chat})
    return seconds


def _timed(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


@contextmanager
def _watching() -> Iterator[list[float]]:
    """How long each of another thread's millisecond naps lasts meanwhile."""

    def nap() -> None:
        while not done.is_set():
            started = time.perf_counter()
            time.sleep(0.001)
            naps.append(time.perf_counter() - started)

    naps, done = [0.0], threading.Event()
    (watcher := threading.Thread(target=nap)).start()
    try:
        yield naps
    finally:
        done.set()
        watcher.join()


def run(job: dict[str, Any]) -> dict[str, Any]:
    started = time.perf_counter()
    system: Lemon | Mem0 = {"lemon": Lemon, "mem0": Mem0}[job["system"]](**job["options"])
    with _watching() as stalls:
        system.search(["What do you know about me?"])
    start_up = time.perf_counter() - started

    for fact in job.get("facts", ()):
        if system.count() < job["size"]:
            system.store(fact)
    if "history" in job:
        system.ingest(job["history"], _USER)
    turns = job.get("turns", ())
    seconds = [(_timed(system.write, context), _timed(system.search, context)) for context in turns]
    logs = enumerate(job.get("logs", ()))

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "start_up": start_up,
        "stall": max(stalls),
        "turns": seconds,
        "megabytes": peak / (1024**2 if sys.platform == "darwin" else 1024),
        "delays": system.delays(job["exchanges"]) if "exchanges" in job else [],
        "ingest": sum(_timed(system.ingest, log, str(number)) for number, log in logs),
    }


if __name__ == "__main__":
    print(json.dumps(run(json.load(sys.stdin))))
