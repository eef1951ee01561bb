"""What one browser tab has said and is waiting for. Unlike the memory, it goes with the tab."""

import uuid
from collections import deque
from dataclasses import dataclass, field

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from lemon_agent.langchain import Turn
from lemon_ui.stories import LONG_TIME_NO_SEE, Story

MAX_MESSAGE_CHARS = 100_000  # the memory's own limit


@dataclass
class Reply:
    messages: list[AnyMessage]
    uses_memory: bool
    text: str = ""
    turn: Turn | None = None
    error: str | None = None
    finished: bool = False


@dataclass
class Exchange:
    message: HumanMessage
    reply: Reply
    reply_without_memory: Reply | None = None


@dataclass
class Conversation:
    """Its methods only put replies in `waiting`, so they return at once."""

    exchanges: list[Exchange] = field(default_factory=list)
    waiting: deque[Reply] = field(default_factory=deque)
    story_steps: deque[str] = field(default_factory=deque)
    is_reunion: bool = False

    @property
    def is_busy(self) -> bool:
        replies = (r for e in self.exchanges for r in (e.reply, e.reply_without_memory) if r)
        return not all(reply.finished for reply in replies)

    def say(self, text: str) -> None:
        self._require_idle()
        if len(text) > MAX_MESSAGE_CHARS:
            raise ValueError(
                f"The message has {len(text):,} characters; the limit is {MAX_MESSAGE_CHARS:,}."
            )
        message = HumanMessage(text, id=uuid.uuid4().hex)
        reply = self._request([*self._history(), message], uses_memory=True)
        self.exchanges.append(Exchange(message, reply))
        if self.is_reunion and len(self.exchanges) == 1:
            self.compare(0)

    def compare(self, number: int) -> None:
        """Answer a message again, from the same conversation but with no memory."""
        exchange = self._exchange(number)
        exchange.reply_without_memory = self._request(exchange.reply.messages, uses_memory=False)

    def retry(self, number: int) -> None:
        self._require_idle()
        exchange = self._exchange(number)
        exchange.reply = self._request(exchange.reply.messages, uses_memory=True)
        if exchange.reply_without_memory:
            self.compare(number)

    def clear(self) -> None:
        self._require_idle()
        self.exchanges, self.story_steps, self.is_reunion = [], deque(), False

    def long_time_no_see(self) -> None:
        """Start again, and answer the next message both ways. A story goes on after its break."""
        steps = list(self.story_steps)
        self.clear()
        self.is_reunion = True
        if LONG_TIME_NO_SEE in steps:
            self.story_steps.extend(steps[steps.index(LONG_TIME_NO_SEE) + 1 :])

    def begin_story(self, story: Story) -> None:
        self.clear()
        self.story_steps.extend(story.steps)
        self.continue_story()

    def continue_story(self) -> None:
        if not self.story_steps:
            raise ValueError("That story is over. Choose another.")
        if self.story_steps[0] == LONG_TIME_NO_SEE:
            self.long_time_no_see()
        else:
            self.say(self.story_steps[0])
            self.story_steps.popleft()

    def _history(self) -> list[AnyMessage]:
        history: list[AnyMessage] = []
        for exchange in self.exchanges:
            if exchange.reply.error is None:
                history += [exchange.message, AIMessage(exchange.reply.text)]
        return history

    def _request(self, messages: list[AnyMessage], *, uses_memory: bool) -> Reply:
        self.waiting.append(reply := Reply(messages, uses_memory))
        return reply

    def _exchange(self, number: int) -> Exchange:
        if number not in range(len(self.exchanges)):  # the page has outlived a restart
            raise ValueError("That conversation has ended. Send the message again.")
        return self.exchanges[number]

    def _require_idle(self) -> None:
        if self.is_busy:
            raise ValueError("Wait for the reply to finish.")
