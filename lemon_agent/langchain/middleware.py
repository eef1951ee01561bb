"""The whole loop, as one middleware: observe the user, recall, observe the reply."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired
from weakref import WeakKeyDictionary

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langgraph.channels import UntrackedValue
from langgraph.runtime import Runtime
from langgraph.types import Command

from lemon_agent.core.arguments import Id, check
from lemon_agent.core.rows import digest
from lemon_agent.langchain import checkpoints, history, identity, thinking
from lemon_agent.langchain.checkpoints import Marks
from lemon_agent.langchain.notes import carrier, with_recall
from lemon_agent.live.interface import Memory
from lemon_agent.live.run import Mode, Run, Turn
from lemon_agent.live.thread import Thread

_Finish = Callable[[ModelResponse[Any]], ExtendedModelResponse[Any]]


class _Ticket(str):
    """Stands for a run in the state, which is streamed. The run lives as long as its ticket."""


class _State(AgentState[Any]):
    persona_memory_ticket: NotRequired[Annotated[str, UntrackedValue, PrivateStateAttr]]
    persona_memory_marks: NotRequired[Annotated[Marks, PrivateStateAttr]]


class PersonaMemoryMiddleware(AgentMiddleware[_State, Any]):
    """Gives an agent long-term memory of its user and of itself.

    What is recalled goes with the latest user message, in the model request only. If the memory
    fails, that is logged and the user still gets a reply. `memory="read"` or `"off"`, in the run's
    context or `configurable`, stops it from storing, or from recalling too.

    Args:
        memory: A `PersonaMemory`, or a client of one.
        user_id: Fixes the user. Otherwise it comes from the run's context or `configurable`.
        on_turn: Called with a `Turn` at the end of each run.

    Example:
        ```python
        agent = create_agent(model, middleware=[PersonaMemoryMiddleware(memory)])
        agent.invoke({"messages": "I keep bees."}, {"configurable": {"user_id": "ana"}})
        ```
    """

    state_schema = _State

    def __init__(
        self,
        memory: Memory,
        *,
        user_id: str | None = None,
        on_turn: Callable[[Turn], object] | None = None,
    ) -> None:
        self._memory, self._on_turn = memory, on_turn
        self._user_id = check(Id | None, "user_id", user_id)
        self._runs: WeakKeyDictionary[str, Run] = WeakKeyDictionary()

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        marks = checkpoints.begun(state.get("persona_memory_marks"), state["messages"], _mode())
        return _update(self._new_ticket(marks), marks)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        informed, finish = self._informed(request)
        return finish(handler(informed))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        ticket, marks = self._resume(state)
        run = self._runs[ticket]
        if marks["answered"]:  # or else a guard ended the run
            with run.guarded("read the reply"):
                _hear_reply(run, state, marks)
        if self._on_turn and run.turn.user_id:
            with run.guarded("report the turn"):
                self._on_turn(run.turn)
        return _update(ticket, marks)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        informed, finish = await asyncio.to_thread(self._informed, request)
        return finish(await handler(informed))

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return self.before_agent(state, runtime)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _new_ticket(self, marks: Marks) -> str:
        find_user = identity.given_user if marks["mode"] == "off" else identity.current_user
        user_id = find_user(self._user_id) or ""
        thread = Thread.of(self._memory, user_id, identity.current_thread())
        ticket = _Ticket(uuid.uuid4().hex)
        self._runs[ticket] = Run(self._memory, marks["mode"], thread, Turn(user_id))
        return ticket

    def _resume(self, state: Any) -> tuple[str, Marks]:
        """A run has no ticket if it goes on from a checkpoint, or was steered past our start."""
        marks = state.get("persona_memory_marks")
        if (ticket := state.get("persona_memory_ticket", "")) in self._runs:
            return ticket, marks
        marks = checkpoints.resumed(marks, state["messages"], _mode())
        return self._new_ticket(marks), marks

    def _informed(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], _Finish]:
        """The user is heard only now, when every guard and redaction has had its say."""
        ticket, marks = self._resume(request.state)
        run, messages, prompt = self._runs[ticket], list(request.messages), ""
        if not run.has_begun:
            run.has_begun = True
            with run.guarded("read the messages"):
                run.prefill = history.prefill(messages)
                said = history.allowed(request.state["messages"], messages, marks["latest"])
                run.listen(said, checkpoints.place(said, marks))
                run.recall(history.spoken(messages))
        if (index := carrier(messages)) is not None:
            messages[index] = with_recall(messages[index], run.turn.recall, run.block)
            prompt = digest(messages[index].text)
            messages = thinking.without_stale(messages, index, prompt)

        def finish(response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
            thinking.stamp(response.result, prompt)
            update = _update(ticket, {**marks, "answered": True})
            return ExtendedModelResponse(response, Command(update=update))

        return request.override(messages=messages), finish


def _mode() -> Mode:
    return identity.strictest(identity.current_mode(), "read" if identity.is_delegated() else "on")


def _update(ticket: str, marks: Marks) -> dict[str, Any]:
    return {"persona_memory_ticket": ticket, "persona_memory_marks": marks}


def _hear_reply(run: Run, state: _State, marks: Marks) -> None:
    messages = state["messages"]
    if not run.has_begun:  # it was interrupted after the model's last word
        said = history.allowed(messages, messages, marks["latest"])
        said = said[:-1] if said and said[-1].speaker == "bot" else said
        run.rejoin(said, checkpoints.place(said, marks))
    reply = history.reply(messages, run.prefill)
    if history.succeeded("forget_memory", messages):
        run.retract(reply)
    elif state.get("structured_response") is None:
        run.answer(reply, by=identity.graph_path())
