"""`ChatAnthropic`, against a stand-in that keeps the rule of Anthropic's "Preserved thinking".

A thinking block is bound to the system prompt, the tools and all content before it, other thinking
aside. Blocks may be left out from the start or the end, but those that are kept have no gap.
"""

import json

import pytest
from anthropic import BadRequestError
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from lemon_agent.core.rows import digest
from lemon_agent.langchain import memory_tools, notes, thinking
from tests.agents import ANA, build, everything, lookup
from tests.servers import Handler, serving


def blocks(request):
    for message in request["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            yield message["role"], block


def next_signature(request):
    """None if the request breaks the rule."""
    prefix, previous = digest(request.get("system"), request.get("tools")), None
    for role, block in blocks(request):
        if "thinking" not in block["type"]:
            prefix = digest(prefix, role, block)
            continue
        bound_to, came_after = block.get("signature", block.get("data")).split("/")
        if bound_to != prefix or previous not in (None, came_after):
            return None
        previous = bound_to
    return f"{prefix}/{previous}"


def thoughts(request):
    return sum("thinking" in block["type"] for _, block in blocks(request))


@pytest.fixture(params=[("v0", "thinking"), ("v1", "thinking"), ("v1", "redacted_thinking")])
def claude(request):
    """A model that calls the tools in `calls`, one a request, and answers at each None."""
    version, kind = request.param
    calls, requests = [], []

    class Messages(Handler):
        def do_POST(self):
            requests.append(json.loads(self.received()))
            if not (signature := next_signature(requests[-1])):
                error = {"type": "invalid_request_error", "message": "a different conversation"}
                return self.answer(400, {"type": "error", "error": error})
            thought = {"thinking": "I love chess.", "signature": signature}
            said = {"type": "text", "text": "I enjoy baking."}
            if call := calls.pop(0) if calls else None:
                said = {"type": "tool_use", "id": f"toolu_{len(requests)}", **call}
            reply = {
                "id": f"msg_{len(requests)}",
                "type": "message",
                "role": "assistant",
                "model": requests[-1]["model"],
                "content": [
                    {"type": kind, **(thought if kind == "thinking" else {"data": signature})},
                    said,
                ],
                "stop_reason": "tool_use" if call else "end_turn",
                "usage": {"input_tokens": 1, "output_tokens": 1},
            }
            return self.answer(200, reply)

    with serving(Messages) as url:
        options = {"base_url": url, "api_key": "none", "max_tokens": 100, "output_version": version}
        yield ChatAnthropic(model="claude-opus-5-5", **options), calls, requests


LOOKUP = {"name": "lookup", "input": {}}
SAVE = {"name": "save_memory", "input": {"fact": "I work as a pilot."}}


def test_the_stand_in_refuses_a_changed_prefix(claude):
    agent = create_agent(claude[0])
    first, reply = agent.invoke({"messages": "hello"})["messages"]
    agent.invoke({"messages": [first, reply, "thanks"]})
    with pytest.raises(BadRequestError, match="a different conversation"):
        agent.invoke({"messages": ["hi", reply, "thanks"]})


async def test_turns_and_tool_loops_keep_the_rule_and_the_turns_own_thinking(memory, claude):
    model, calls, requests = claude
    memory.remember("I work as a welder.", user_id="ana")
    calls += [SAVE, LOOKUP, None, LOOKUP, None]
    tools = [lookup, *memory_tools(memory)]
    agent, _ = build(memory, model=model, tools=tools, checkpointer=InMemorySaver())
    agent.invoke({"messages": "What's my job?"}, ANA)
    await agent.ainvoke({"messages": "And what do I do for a living now?"}, ANA)
    agent.invoke({"messages": "thanks"}, ANA, context={"memory": "off"})
    assert list(map(thoughts, requests)) == [0, 1, 2, 0, 1, 0]
    assert "welder" in str(requests[2]["messages"][0])
    assert "baking" in everything(memory) and "chess" not in everything(memory)


@pytest.mark.parametrize(("has_changed", "kept"), [(False, [0, 1, 2]), (True, [0, 0, 1])])
def test_a_resumed_run_keeps_the_rule(memory, claude, has_changed, kept):
    model, calls, requests = claude
    [change] = memory.remember("I work as a welder.", user_id="ana")
    calls += [LOOKUP, {"name": "search_memory", "input": {"query": "bees"}}]
    agent, _ = build(
        memory,
        model=model,
        tools=[lookup, *memory_tools(memory)],
        after=[HumanInTheLoopMiddleware({"lookup": True})],
        checkpointer=InMemorySaver(),
    )
    agent.invoke({"messages": "What's my job?"}, ANA)
    if has_changed:
        memory.forget(change.fact.id, user_id="ana")
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), ANA)
    assert list(map(thoughts, requests)) == kept
    assert ("welder" in str(requests[-1])) != has_changed


def test_plain_text_is_not_searched_for_blocks_letter_by_letter():
    class Text(str):
        def __iter__(self):
            pytest.fail("a long history would be walked at every call of the model")

    messages = [AIMessage("Hello."), HumanMessage("Hi."), AIMessage("Well?")]
    for message in messages:
        message.content = Text(message.content)
    thinking.stamp(messages, "prompt")
    assert notes.carrier(messages) == 1
    assert thinking.without_stale(messages, 1, "prompt") == messages
