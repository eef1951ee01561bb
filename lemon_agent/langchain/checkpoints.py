"""What a checkpointer keeps for us, so that time travel can be told from trimming."""

from collections.abc import Sequence
from typing import Any, TypedDict

from langchain_core.messages import AnyMessage
from langchain_core.runnables import ensure_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER

from lemon_agent.core.messages import Message
from lemon_agent.langchain.history import spoken
from lemon_agent.langchain.identity import strictest
from lemon_agent.live.resent import last_turn
from lemon_agent.live.run import Mode
from lemon_agent.live.thread import Place


class Marks(TypedDict):
    """Where a thread stands. It is checkpointed and streamed, so it holds no words.

    Attributes:
        passed: The id of the user's last message in the turn before this one.
        latest: The same in this turn.
        mode: Kept because the run's context is not.
        answered: The model has been called.
    """

    passed: str
    latest: str
    mode: Mode
    answered: bool


def begun(marks: Marks | None, messages: Sequence[AnyMessage], mode: Mode) -> Marks:
    """The marks of a run that starts with these messages."""
    passed, latest = (marks["passed"], marks["latest"]) if marks else ("", "")
    said = spoken(messages)
    if turn := last_turn(said):
        if (newest := said[turn[-1]].id or "") != latest:
            passed, latest = latest, newest
        elif turn.stop < len(said):  # the bot is to speak again, unasked
            passed = latest
    return Marks(passed=passed, latest=latest, mode=mode, answered=False)


def resumed(marks: Marks | None, messages: Sequence[AnyMessage], mode: Mode) -> Marks:
    """The marks of a run that goes on, perhaps with a new message."""
    moved = begun(marks, messages, mode)
    if not marks or moved["latest"] != marks["latest"]:
        return moved
    return {**marks, "mode": strictest(mode, marks["mode"])}


def place(said: Sequence[Message], marks: Marks) -> Place | None:
    """Where the last turn stands, if a checkpointer keeps the history."""
    saver = ensure_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER)
    if not saver or not (turn := last_turn(said)):
        return None
    ids, passed = [message.id or "" for message in said], marks["passed"]
    # A turn that was blocked, or not to be stored, stays in the checkpoint without a reply.
    start = max(turn.start, ids.index(passed) + 1 if passed in ids else 0)
    if passed:
        after = passed
    elif any(message.speaker == "user" for message in said[:start]):
        after = ids[start - 1]  # an agent inside a graph starts each turn without its marks
    else:
        after = f"start:{_first_version(saver) or ids[start]}"
    return Place(max(0, turn.stop - start), after)


def _first_version(saver: Any) -> str | None:
    """The id of the thread's first message, if the run went back to before it."""
    given = ensure_config()["metadata"]
    if not given.get("checkpoint_id"):
        return None
    thread = {"thread_id": given["thread_id"], "checkpoint_ns": ""}
    start = saver.get_tuple({"configurable": {**thread, "checkpoint_id": given["checkpoint_id"]}})
    if not start or start.parent_config:
        return None
    first = None
    for saved in saver.list({"configurable": thread}):  # latest first
        said = spoken(saved.checkpoint["channel_values"].get("messages", []))
        first = next((message.id for message in said if message.speaker == "user"), first)
    return first
