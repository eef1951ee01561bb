"""Tools with which an agent manages the memory itself."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from lemon_agent.core.arguments import FactText, Id, check
from lemon_agent.core.facts import Fact
from lemon_agent.core.messages import Passage
from lemon_agent.errors import LemonError
from lemon_agent.langchain.identity import current_mode, current_user
from lemon_agent.langchain.retriever import matches
from lemon_agent.live.interface import Memory
from lemon_agent.read.prompt import describe
from lemon_agent.write.secrets import mask

logger = logging.getLogger("lemon_agent")

_MESSAGE = "message:"  # a passage is forgotten with the message that it is from


def memory_tools(memory: Memory, *, user_id: str | None = None) -> list[BaseTool]:
    """Search, save and forget. The model never names a user, so it cannot reach another's memory.

    In a run with `memory="read"` only search works, and with `memory="off"` none does.

    Args:
        memory: A `PersonaMemory`, or a client of one.
        user_id: Fixes the user. Otherwise it comes from the run's context or `configurable`.

    Example:
        ```python
        agent = create_agent(model, tools=memory_tools(memory))
        ```
    """
    check(Id | None, "user_id", user_id)

    def search_memory(query: str) -> str:
        """Look up what the user, or you, said in earlier conversations. Best match first."""
        with _as_current_user(user_id, writes=False) as user:
            found = matches(memory, query, user, memory.settings.top_k)
        return "\n".join(map(_listed, found)) or "Nothing is stored."

    def save_memory(fact: str) -> str:
        """Remember one lasting fact about the user, in the first person: "I live in Porto"."""
        with _as_current_user(user_id, writes=True) as user:
            if mask(text := check(FactText, "fact", fact)) != text:
                raise ValueError("passwords, keys and card numbers are never stored")
            changes = memory.remember(text, user_id=user)
        return "\n".join(f"{c.action}: {_listed(c.fact)}" for c in changes) or "Not stored."

    def forget_memory(fact_id: str) -> str:
        """Delete a fact or a message for good, by the id that search_memory shows in brackets."""
        with _as_current_user(user_id, writes=True) as user:
            if (named := fact_id.strip("[] ")).startswith(_MESSAGE):
                memory.forget_message(named.removeprefix(_MESSAGE), user_id=user)
            else:
                memory.forget(named, user_id=user)
        return "Forgotten."

    actions = (search_memory, save_memory, forget_memory)
    return [StructuredTool.from_function(action, handle_tool_error=True) for action in actions]


def _listed(found: Fact | Passage) -> str:
    label = _MESSAGE + found.message_id if isinstance(found, Passage) else found.id
    return f"[{label}] {describe(found)}"


@contextmanager
def _as_current_user(fixed: str | None, *, writes: bool) -> Iterator[str]:
    """A failure in the block goes to the model as text. A missing user id ends the run."""
    if (mode := current_mode()) == "off":
        raise ToolException("Refused: the memory is off in this conversation.")
    if mode == "read" and writes:
        raise ToolException("Refused: the memory is read-only in this conversation.")
    user_id = current_user(fixed)
    try:
        yield user_id
    except ValueError as error:
        raise ToolException(f"Refused: {error}") from error
    except LemonError as error:
        logger.error("a memory tool failed: %s", error)
        raise ToolException("The memory is unavailable.") from error
