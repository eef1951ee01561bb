"""Whose run this is, and what it lets the memory do."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.runtime import get_runtime

from lemon_agent.core.arguments import Id, check
from lemon_agent.live.run import Mode

_MODES: tuple[Mode, ...] = ("off", "read", "on")


def given_user(fixed: str | None, config: RunnableConfig | None = None) -> str | None:
    """The fixed id, or the one in the run's context, or in `configurable`."""
    user_id = fixed if fixed is not None else next(_given("user_id", config), None)
    return None if user_id is None else str(check(Id, "user_id", user_id))


def current_user(fixed: str | None, config: RunnableConfig | None = None) -> str:
    """As `given_user`, which must find one. There is no default."""
    if user_id := given_user(fixed, config):
        return user_id
    raise ValueError(
        'no user id: invoke with {"configurable": {"user_id": ...}}, put user_id in the run\'s '
        "context, or fix it with user_id="
    )


def current_mode(config: RunnableConfig | None = None) -> Mode:
    """The stricter of what the run's context and `configurable` say under `memory`."""
    # An app may well keep the memory itself under this name.
    modes = [mode for mode in _given("memory", config) if not hasattr(mode, "recall")]
    for mode in modes:
        if mode not in _MODES:
            shown = repr(mode) if isinstance(mode, str | int) else f"a {type(mode).__name__}"
            raise ValueError(f'memory must be "on", "read" or "off", not {shown}')
    return strictest("on", *modes)


def strictest(*modes: Mode) -> Mode:
    return min(modes, key=_MODES.index)


def current_thread() -> str | None:
    thread_id = ensure_config()["configurable"].get("thread_id")
    return None if thread_id in (None, "") else str(thread_id)


def is_delegated() -> bool:
    """Whether this agent runs inside a tool, where its messages come from another agent."""
    return "lc_tool_call_id" in ensure_config()["metadata"]


def graph_path() -> str:
    """The nodes of the graphs around this agent, by name. Empty if it is in none."""
    *outer, _ = ensure_config()["configurable"].get("checkpoint_ns", "").split("|")
    return "|".join(node.partition(":")[0] for node in outer)


def _given(name: str, config: RunnableConfig | None) -> Iterator[Any]:
    context = None
    with suppress(RuntimeError, KeyError):  # outside a graph
        context = getattr(get_runtime(), "context", None)
    for place in (context, ensure_config(config)["configurable"]):
        value = place.get(name) if isinstance(place, Mapping) else getattr(place, name, None)
        if value is not None:
            yield value
