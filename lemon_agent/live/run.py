"""What the memory does in one run of an agent, or one request to the proxy."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from lemon_agent.core.arguments import MAX_MESSAGE_CHARS
from lemon_agent.core.facts import Change
from lemon_agent.core.messages import Message
from lemon_agent.core.rows import digest
from lemon_agent.errors import LemonError
from lemon_agent.live.interface import Memory
from lemon_agent.live.resent import last_turn
from lemon_agent.live.thread import Exchange, Place, Thread, hear
from lemon_agent.read.recall import Recall

logger = logging.getLogger("lemon_agent")

Mode = Literal["on", "read", "off"]


@dataclass
class Turn:
    """What the memory did in one run of the agent, and how long it took."""

    user_id: str
    recall: Recall = field(default_factory=Recall)
    changes: list[Change] = field(default_factory=list)
    milliseconds: float = 0.0


@dataclass
class Run:
    """Hears the user, recalls once, and hears the reply. A failure is logged, not raised."""

    memory: Memory
    mode: Mode
    thread: Thread
    turn: Turn
    has_begun: bool = False
    exchange: Exchange | None = None
    block: str = ""
    prefill: str = ""

    def listen(self, said: Sequence[Message], place: Place | None) -> None:
        self.rejoin(said, place)
        for message in self.exchange.unheard if self.exchange else ():
            self._hear(message)

    def rejoin(self, said: Sequence[Message], place: Place | None) -> None:
        """Find the turn's place in its thread, and store nothing yet."""
        if self.mode == "on":
            with self.guarded("follow the conversation"):
                self.exchange = self.thread.exchange(self.memory, said, place)

    def recall(self, shown: Sequence[Message]) -> None:
        """What fits the conversation that the model is shown, and is older than its last turn."""
        if self.mode == "off":
            return
        context = [
            {"role": message.speaker, "content": message.text[-MAX_MESSAGE_CHARS:]}
            for message in shown[: last_turn(shown).stop]
        ]
        new = self.exchange.unheard[-len(last_turn(shown)) :] if self.exchange else ()
        answering = {message.id for message in new}
        with self.guarded("recall"):
            k = self.memory.settings.top_k
            found = self.memory.recall(
                context or [""], user_id=self.turn.user_id, k=k + len(self.turn.changes)
            )
            self.turn.recall = replace(
                found,
                user=[fact for fact in found.user if fact.message_id not in answering][:k],
                bot=found.bot[:k],
                standing=[fact for fact in found.standing if fact.message_id not in answering],
            )
            self.block = self.turn.recall.prompt()

    def answer(self, reply: str, by: str) -> None:
        if not self.exchange:
            self.thread.withhold(reply)
        elif reply.strip():
            self._hear(self.exchange.reply(reply, by))

    def retract(self, reply: str) -> None:
        """A request to forget, and its answer, tend to repeat the words. Its other facts stay."""
        self.thread.withhold(reply)
        user_id = self.turn.user_id
        with self.guarded("forget the request to forget"):
            if not self.exchange or not (asked := self.exchange.asked):
                return
            kept = [f for f in self.memory.facts(user_id=user_id) if f.message_id == asked.id]
            self.memory.forget_message(asked.id, user_id=user_id)
            for fact in kept:
                again = replace(asked, text=fact.text, in_reply_to=fact.in_reply_to, follows=None)
                hear(self.memory, replace(again, id=digest(asked.id, fact.text)), user_id)

    @contextmanager
    def guarded(self, action: str) -> Iterator[None]:
        """Time the block, and keep its failure from costing the user their reply."""
        started = time.perf_counter()
        try:
            yield
        except Exception as error:
            expected = isinstance(error, LemonError | ValueError)
            logger.error("the memory could not %s: %s", action, error, exc_info=not expected)
        finally:
            self.turn.milliseconds += 1000 * (time.perf_counter() - started)

    def _hear(self, message: Message) -> None:
        with self.guarded(f"store the {message.speaker}'s message"):
            self.turn.changes += hear(self.memory, message, self.turn.user_id)
