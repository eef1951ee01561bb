"""Reads one chat message: who spoke, and the words that the other side saw."""

import re
from collections.abc import Mapping
from functools import reduce
from itertools import groupby
from typing import Any

from lemon_agent.core.arguments import EarlierText, Text, check
from lemon_agent.core.facts import Speaker
from lemon_agent.core.messages import Message

SPEAKERS: dict[str, Speaker | None] = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "bot", "model"], "bot"),
    **dict.fromkeys(["system", "developer", "tool", "function"]),
}
_TEXT_BLOCKS = ("text", "input_text", "output_text")

_TAG = "(?i:(?:seed:)?think|thinking|thoughts?|reasoning|reflection|scratchpad|inner_monologue)"
_REASONING_MARKS = {
    rf"<{_TAG}(?:\s[^<>]{{0,200}})?>": rf"</{_TAG}\s?>",
    r"\[THINK\]": r"\[/THINK\]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    r"<\|begin_of_thought\|>": r"<\|end_of_thought\|>",
    r"<\|START_THINKING\|>": r"<\|END_THINKING\|>",  # Cohere
    r"<\|channel>thought": r"<channel\|>",  # Gemma
    r"<\|channel\|>(?:analysis|commentary)": r"<\|channel\|>final<\|message\|>",  # gpt-oss
    r"\Aanalysis(?=[A-Z])": "assistantfinal",  # the same, decoded without its special tokens
    r"\AHere is my thought process:": "Here is my response:",  # Granite
    r'<details type="reasoning"': "</details>",  # Open WebUI
    r"```think(?:ing)?\n": r"\n```",
}
# A mark after a backtick is being talked about. A reply that was cut short never closes its own.
_REASONING = [
    re.compile(rf"(?<!`)(?:{start}).*?(?:{end}|\Z)", re.DOTALL)
    for start, end in _REASONING_MARKS.items()
]
# Many chat templates put the opening mark in the prompt, so that the reply has only the other.
_UNOPENED = re.compile(rf"\A.*(?<!`)(?:</{_TAG}>|\[/THINK\]|◁/think▷)", re.DOTALL)
_WRAPPERS = re.compile(
    r"(?<!`)</?answer>|<\|start\|>assistant|<\|channel\|>final<\|message\|>"
    r"|<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE|return|end)\|>"
)


def parse(raw: Any) -> Message | None:
    """The speaker, text, id and name of a string, a dict, a pair or a LangChain message.

    None for what neither side said: system prompts, tool results, summaries, mere reasoning.
    """
    fields = _fields(raw)
    if not (speaker := speaker_of(fields)):
        return None
    if not ({"content", "parts"} & fields.keys() or _calls_tools(fields)):
        raise ValueError("a message needs content")
    text = text_of(fields.get("content", fields.get("parts")))
    if speaker == "bot":
        text = without_reasoning(text)
    if not text.strip():
        return None
    given_id, name = fields.get("id", fields.get("message_id")), fields.get("name")
    return Message(speaker, text, id=_label(given_id), name=_label(name))


def context_turns(context: object) -> list[str]:
    """The texts of a message or a list of them."""
    listed = context if isinstance(context, list | tuple) else [context]
    if not listed:
        raise ValueError("context must hold at least one message")
    turns = [message.text for message in map(parse, listed) if message]
    # Earlier turns are only glanced at, so a long one is no reason to refuse the latest.
    earlier = [check(EarlierText, "context", turn) for turn in turns[:-1]]
    return [*earlier, *(check(Text, "context", turn) for turn in turns[-1:])]


def speaker_of(raw: Any) -> Speaker | None:
    """Whose role a message has, whether or not it holds any words."""
    fields = _fields(raw)
    if "role" not in fields:
        raise ValueError("a message needs a role")
    if (role := str(fields["role"]).strip().lower()) not in SPEAKERS:
        raise ValueError(f"unknown role {fields['role']!r}; expected one of {', '.join(SPEAKERS)}")
    return SPEAKERS[role]


def text_of(content: object) -> str:
    """The words in a message's content. Text blocks run on, unless another kind stands between."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, Mapping):
        is_text = content.get("type", "text") in _TEXT_BLOCKS and not content.get("thought")
        return text_of(content.get("text", content.get("parts"))) if is_text else ""
    if isinstance(content, list):
        runs = groupby((text_of(block) for block in content if block != ""), key=bool)
        return "\n".join(reduce(_run_on, texts) for has_text, texts in runs if has_text)
    raise TypeError(f"content must be text or a list of blocks, not {type(content).__name__}")


def without_reasoning(text: str) -> str:
    """A model's reply without what it thought first. Any other text comes back unchanged."""
    spoken = text
    for pattern in (*_REASONING, _UNOPENED):
        spoken = pattern.sub("", spoken)
    return text if spoken == text else _WRAPPERS.sub("", spoken).strip()


def _run_on(left: str, right: str) -> str:
    """A block may end in the middle of a word, but a capital starts a new one."""
    apart = right[0].isupper() and (left[-1].islower() or left[-1] in ".!?,:;")
    return f"{left} {right}" if apart else left + right


def _fields(raw: Any) -> Mapping[str, Any]:
    if isinstance(raw, Mapping):
        return raw
    if isinstance(raw, str):
        return {"role": "user", "content": raw}
    if isinstance(raw, tuple) and len(raw) == 2:
        return {"role": raw[0], "content": raw[1]}
    if not hasattr(raw, "content"):
        raise TypeError(f"expected a message with role and content, not {type(raw).__name__}")
    if getattr(raw, "additional_kwargs", {}).get("lc_source") == "summarization":
        return {"role": "system"}
    role = getattr(raw, "role", None) or raw.type.removesuffix("MessageChunk")
    return {"role": role, **{key: getattr(raw, key, None) for key in ("content", "id", "name")}}


def _calls_tools(fields: Mapping[str, Any]) -> bool:
    return bool(fields.get("tool_calls") or fields.get("function_call"))


def _label(given: object) -> str | None:
    return None if given in (None, "") else str(given)
