"""One side of a self-chat: `create_agent` and the memory middleware, as a user would join them."""

import pkgutil
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    wrap_model_call,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from eval_lab.seam.memory import best_first
from eval_lab.seam.plumbing import ModelError, storable
from eval_lab.selfchat.config import System
from eval_lab.selfchat.transcript import Recalled, Reply, Stored
from lemon_agent import PersonaMemory
from lemon_agent.generator import load_generator
from lemon_agent.langchain import PersonaMemoryMiddleware, Turn

_FACTORY = "python:"
_SILENCE = "…"  # many models refuse an empty message


@cache  # so a worker loads a model once, however many episodes it plays
def _load_model(spec: str, url: str | None) -> BaseChatModel:
    if not spec.startswith(_FACTORY):
        return load_generator(spec, url=url)
    model = pkgutil.resolve_name(spec.removeprefix(_FACTORY))()
    if not isinstance(model, BaseChatModel):
        raise ModelError(f"{spec} gave a {type(model).__name__}, not a LangChain chat model")
    return model


@dataclass(frozen=True)
class _Cue:
    line: str | None
    options: dict[str, Any]


@wrap_model_call
def _on_cue(
    request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
) -> ModelResponse[Any]:
    """A scripted line takes the model's place, and reaches the memory as any reply does."""
    cue: _Cue = request.runtime.context
    if cue.line is not None:
        return ModelResponse([AIMessage(cue.line)])
    return handler(request.override(model_settings=cue.options))


class Talker:
    """Keeps the context of one session. What outlasts it is in `memory`."""

    def __init__(self, system: System, memory: PersonaMemory, seed: str) -> None:
        self._options, self._seed = system.options, seed
        self._history: list[AnyMessage] = []
        self._turns: list[Turn] = []
        remembering = PersonaMemoryMiddleware(memory, user_id="other", on_turn=self._turns.append)
        middleware: list[AgentMiddleware[Any, Any]] = [remembering, _on_cue]
        self._agent: Any = create_agent(
            _load_model(system.model, system.url),
            system_prompt=system.system_prompt,
            middleware=middleware,
            context_schema=_Cue,
        )

    def reply(self, heard: str, line: str | None = None) -> Reply:
        """Answer with the model, or with `line` if there is one."""
        self._history.append(HumanMessage(heard))
        cue = _Cue(line, self._call_options())
        said = self._agent.invoke({"messages": self._history}, context=cue)["messages"][-1]
        text = storable(said.text).strip() or _SILENCE
        self._history.append(AIMessage(text))
        return _record(text, self._turns.pop())

    def _call_options(self) -> dict[str, Any]:
        """Not every provider takes a seed. Where one is set, each call gets its own from it."""
        if "seed" not in self._options:
            return self._options
        moment = f"{self._options['seed']}/{self._seed}/{len(self._history)}"
        return self._options | {"seed": zlib.crc32(moment.encode()) >> 1}


def _record(text: str, turn: Turn) -> Reply:
    recalled = [
        Recalled(fact.speaker, fact.text, round(fact.score, 3))
        for fact in best_first(turn.recall)
        if not fact.pinned  # the persona, which the model gets at every turn
    ]
    stored = [
        Stored(c.fact.speaker, c.fact.text, c.action, [fact.text for fact in c.previous])
        for c in turn.changes
    ]
    return Reply(text, recalled, stored)
