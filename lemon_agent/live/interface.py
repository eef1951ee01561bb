"""What a run, a tool or a retriever needs of a memory."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from lemon_agent.core.facts import Change, Fact
from lemon_agent.core.messages import Passage
from lemon_agent.read.recall import Recall
from lemon_agent.settings import Settings


@runtime_checkable
class Memory(Protocol):
    """A `PersonaMemory`, or anything with its public methods, such as a client of a server."""

    @property
    def settings(self) -> Settings: ...
    @property
    def observe(self) -> Callable[..., list[Change]]: ...
    @property
    def remember(self) -> Callable[..., list[Change]]: ...
    @property
    def recall(self) -> Callable[..., Recall]: ...
    @property
    def search(self) -> Callable[..., list[Passage]]: ...
    @property
    def facts(self) -> Callable[..., list[Fact]]: ...
    @property
    def forget(self) -> Callable[..., object]: ...
    @property
    def forget_message(self) -> Callable[..., object]: ...
