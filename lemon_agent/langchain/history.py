"""Finds in an agent's messages what the user and the model said to each other."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from lemon_agent.core.messages import Message
from lemon_agent.formats.message import parse, text_of, without_reasoning
from lemon_agent.langchain.identity import graph_path
from lemon_agent.live.resent import last_turn

_SENTENCE_ENDS = tuple(".!?。！？")


def spoken(messages: Sequence[AnyMessage]) -> list[Message]:
    """Both sides' words, without the remarks that go with tool calls."""
    said: list[Message] = []
    for raw in messages:
        with suppress(ValueError):  # a role of the app's own
            if not getattr(raw, "tool_calls", None) and (message := parse(raw)):
                said.append(message)
    # The agents of a graph report to each other in the user's role, under their own names.
    if graph_path() and any(m.speaker == "user" and not m.name for m in said):
        return [m for m in said if m.speaker == "bot" or not m.name]
    return said


def allowed(held: Sequence[AnyMessage], sent: Sequence[AnyMessage], latest: str) -> list[Message]:
    """The conversation in the state, less what middleware kept from the model or slipped in.

    `latest` is the id of the user's last message when the run began.
    """
    said, shown = spoken(held), spoken(sent)
    ids = [message.id for message in said]
    if latest in ids:
        end = ids.index(latest) + 1
        said = said[:end] + [message for message in said[end:] if message.speaker == "bot"]
    by_id = {message.id: message.text for message in shown}
    said = [m if m.text in by_id.get(m.id, m.text) else replace(m, text=by_id[m.id]) for m in said]
    turn = last_turn(said)
    unseen = [i for i in turn if said[i].id not in by_id and _is_missing(said[i], shown)]
    if turn and turn[-1] in unseen and (sent_turn := last_turn(shown)):
        last = unseen.pop()  # the request was built anew, so its last message stands for this one
        said[last] = replace(said[last], text=shown[sent_turn[-1]].text)
    return [message for index, message in enumerate(said) if index not in unseen]


def prefill(messages: Sequence[AnyMessage]) -> str:
    """The start of a reply, which the model is to go on with. Another agent's reply is finished."""
    if not messages or not isinstance(last := messages[-1], AIMessage):
        return ""
    text = text_of(last.content)
    is_finished = last.name or last.response_metadata or text.rstrip().endswith(_SENTENCE_ENDS)
    return "" if is_finished else text


def reply(messages: Sequence[AnyMessage], start: str) -> str:
    """The model's last word, if it came after the user's. `start` is its prefill."""
    if not (last := next((m for m in _turn(messages) if isinstance(m, AIMessage)), None)):
        return ""
    text = text_of(last.content)
    return without_reasoning(text if text.startswith(start) else text_of([start, text]))


def succeeded(tool: str, messages: Sequence[AnyMessage]) -> bool:
    """Whether this tool has done its work since the user last spoke."""
    results = (message for message in _turn(messages) if isinstance(message, ToolMessage))
    return any(result.name == tool and result.status == "success" for result in results)


def _turn(messages: Sequence[AnyMessage]) -> Iterator[AnyMessage]:
    """What came after the user's last message, latest first."""
    for message in reversed(messages):
        if any(said.speaker == "user" for said in spoken([message])):
            return
        yield message


def _is_missing(message: Message, shown: Sequence[Message]) -> bool:
    return not any(message.text in other.text for other in shown)
