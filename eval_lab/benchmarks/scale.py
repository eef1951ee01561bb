"""How the time of a turn grows with users, facts, passages and a message's length."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from statistics import median

import numpy as np
from tqdm import tqdm

from eval_lab.benchmarks.harness import Bench, Figures
from eval_lab.benchmarks.workload import Workload
from eval_lab.seam.memory import (
    FactRow,
    Ledger,
    Owner,
    PassageRow,
    Receipt,
    build_steps,
    digest,
    unowned_fact,
)
from eval_lab.seam.plumbing import now
from lemon_agent import Passage, PersonaMemory, Settings

USERS, FACTS_EACH, FACTS, PASSAGES, MESSAGES, CHARS = 1_000, 100, 10_000, 100_000, 3_000, 100_000
TURNS = 100
_MESSAGES_A_CONVERSATION = 20

Rows = dict[str, tuple[float, float]]
Fill = Callable[[Ledger], None]


def growth(bench: Bench) -> Figures:
    trials = _Trials(Workload.read(bench.data), Settings(weights=bench.weights))
    rows = trials.passages() | trials.users() | trials.facts() | trials.length() | trials.ingest()
    return {
        "first": {name: first for name, (first, _) in rows.items()},
        "second": {name: second for name, (_, second) in rows.items()},
        "second ÷ first": {name: f"{second / first:.2f}" for name, (first, second) in rows.items()},
    }


class _Trials:
    def __init__(self, work: Workload, settings: Settings) -> None:
        self._work, self._settings, self._steps = work, settings, build_steps(settings)
        texts = tqdm(work.facts[:FACTS], desc="facts", mininterval=2, leave=False)
        self._pool = [self._steps.embed(FactRow(unowned_fact(text))) for text in texts]
        if len(self._pool) < FACTS:
            raise ValueError(f"this benchmark needs {FACTS:,} facts; MSC gave {len(self._pool):,}")

    def users(self) -> Rows:
        shares = (self._pool[user * FACTS_EACH % FACTS :][:FACTS_EACH] for user in range(USERS))
        crowd = [partial(_put_facts, share) for share in shares]
        alone, cached, cold = self._turns([crowd[:1], crowd, crowd], roaming=2)
        return {
            f"turn, ms: 1 user, {USERS:,} users": (alone, cached),
            "turn, ms: a cached user, a cold one": (cached, cold),
        }

    def facts(self) -> Rows:
        few, many = self._turns([[partial(_put_facts, self._pool[:n])] for n in _tenfold(FACTS)])
        return {f"turn, ms: {FACTS // 10:,} facts, {FACTS:,}": (few, many)}

    def passages(self) -> Rows:
        few, many = self._turns(
            [[partial(_put_passages, self._pool, n)] for n in _tenfold(PASSAGES)]
        )
        return {f"turn, ms: {PASSAGES // 10:,} passages, {PASSAGES:,}": (few, many)}

    def length(self) -> Rows:
        def seconds(chars: int) -> float:
            with self._memory() as memory:
                return self._timed(partial(_play, memory, text[:chars], "0"))

        text = " ".join(turn.text for turn in self._work.messages)
        short, long = map(seconds, _tenfold(CHARS))
        return {f"turn, s: {CHARS // 10:,} characters, {CHARS:,}": (short, long)}

    def ingest(self) -> Rows:
        def seconds(count: int) -> float:
            with self._memory() as memory:
                return self._timed(partial(memory.ingest, log[:count], user_id="0"))

        log = [{"role": t.speaker, "content": t.text} for t in self._work.messages[:MESSAGES]]
        short, long = map(seconds, _tenfold(len(log)))
        return {f"ingest, s: {len(log) // 10:,} messages, {len(log):,}": (short, long)}

    def _turns(self, stores: Sequence[Sequence[Fill]], roaming: int | None = None) -> list[float]:
        """The median in each store. They take turns, so that a busy machine slows all alike.

        In the store at `roaming`, each turn is another user's.
        """
        times: list[list[float]] = [[] for _ in stores]
        with ExitStack() as opened:
            memories = [opened.enter_context(self._memory(users)) for users in stores]
            for number, context in enumerate(self._work.contexts[:TURNS]):
                for place, memory in enumerate(memories):
                    user = str(number % USERS if place == roaming else 0)
                    times[place].append(self._timed(partial(_play, memory, context[-1], user)))
        return [1000 * median(seconds) for seconds in times]

    @contextmanager
    def _memory(self, users: Sequence[Fill] = ()) -> Iterator[PersonaMemory]:
        """Filled straight through the store, and opened with nothing cached."""
        with tempfile.TemporaryDirectory() as folder:
            with PersonaMemory(folder, settings=self._settings) as memory:
                for user, fill in enumerate(users):
                    with memory._ledgers.writing(str(user)) as ledger:
                        fill(ledger)
            with PersonaMemory(folder, settings=self._settings) as memory:
                yield memory

    def _timed(self, call: Callable[[], object]) -> float:
        self._steps.vectors.encoder.encode.clear()
        started = time.perf_counter()
        call()
        return time.perf_counter() - started


def _put_facts(rows: Sequence[FactRow], ledger: Ledger) -> None:
    for row in rows:
        ledger.put(row.edited(id=digest(ledger.user_id, row.fact.text), user_id=ledger.user_id))


def _put_passages(pool: Sequence[FactRow], count: int, ledger: Ledger) -> None:
    """The pool's sentences over and over, each with its vector moved a little."""
    owner, rng = Owner(ledger.user_id, "user", "default"), np.random.default_rng(0)
    for number, row in enumerate(islice(cycle(pool), count)):
        chat, said_at = str(number // _MESSAGES_A_CONVERSATION), now()
        passage = Passage(
            id=digest(number),
            text=row.fact.text,
            said_at=said_at,
            message_id=str(number),
            conversation_id=chat,
            **vars(owner),
        )
        vector = row.vector + rng.standard_normal(row.vector.size, np.float32) / 50
        receipt = Receipt(owner.receipt_id(str(number)), owner.user_id, "user", said_at, chat)
        ledger.append(receipt, [PassageRow(passage, vector / np.linalg.norm(vector))])


def _tenfold(size: int) -> tuple[int, int]:
    return size // 10, size


def _play(memory: PersonaMemory, text: str, user_id: str) -> None:
    memory.observe(text, user_id=user_id)
    memory.recall(text, user_id=user_id)
