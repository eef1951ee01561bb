"""Reads the memories that mem0's `get_all` returns, and those in an OpenMemory export."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from lemon_agent.core.arguments import FactText, Id, Metadata, Moment, check
from lemon_agent.core.facts import NEVER, Statement
from lemon_agent.core.messages import Message
from lemon_agent.core.rows import digest
from lemon_agent.errors import FileError
from lemon_agent.formats.fields import Fields
from lemon_agent.formats.jsonfile import Item, StrPath, read_items
from lemon_agent.formats.layouts import blaming
from lemon_agent.formats.times import read_time

_LISTS = ("results", "memories")
_ZIPPED = "memories.json"


class Memory(NamedTuple):
    """One of mem0's memories, which is a fact just as it stands."""

    user_id: str
    message: Message
    statement: Statement


def is_export(path: StrPath) -> bool:
    """Whether the file starts as one of mem0's does."""
    with closing(read_items(path, _ZIPPED)) as items:
        first = next(items, Item(None)).value
    return isinstance(first, Mapping) and not first.keys().isdisjoint(["memory", *_LISTS])


def read(path: StrPath, user_id: str | None = None) -> list[Memory]:
    """The whole file, checked, oldest first. `user_id` is for the memories that name no user."""
    memories = []
    for number, (item, owner) in enumerate(_records(path), 1):
        with blaming(item, f"memory {number}"):
            if not isinstance(item.value, Mapping):
                raise TypeError(f"expected an object, not {type(item.value).__name__}")
            if item.value.get("state", "active") == "active":  # not deleted, paused or archived
                memories.append(_memory(Fields(item.value), owner, user_id))
    if not memories:
        raise FileError(f"{path}: holds no memories")
    return sorted(memories, key=lambda memory: memory.message.at or NEVER)


def _records(path: StrPath) -> Iterator[tuple[Item, Any]]:
    """Each memory, with the user that OpenMemory names at the top; its rows have an inner id."""
    for item in read_items(path, _ZIPPED):
        page = item.value if isinstance(item.value, Mapping) else {}
        if not (listed := Fields(page).first(*_LISTS)):
            yield item, None
            continue
        key, records = listed
        with blaming(item):
            if not isinstance(records, list):
                raise TypeError(f"{key} must be a list")
        user = page.get("user")
        owner = user.get("user_id") if isinstance(user, Mapping) else None
        yield from ((item.part(record), owner) for record in records)


def _memory(fields: Fields, owner: Any, fallback: str | None) -> Memory:
    values = fields.folded
    text = check(FactText, "memory", values.get("memory", values.get("content")))
    if (user_id := owner or values.get("user_id") or fallback) is None:
        raise ValueError("the memory names no user; say whose it is with user_id= or --user")
    scope = {key: str(values[key]) for key in ("agent_id", "run_id") if values.get(key)}
    message = Message(
        "bot" if "assistant" in (values.get("attributed_to"), values.get("role")) else "user",
        text,
        at=fields.time("updated_at", "created_at"),
        id=digest("mem0", str(values.get("id")), text),  # mem0 rewrites a memory under its id
        metadata=check(Metadata, "metadata", fields.metadata() | scope),
    )
    statement = Statement(text, expires_at=_expiry(fields))
    return Memory(check(Id, "user_id", user_id), message, statement)


def _expiry(fields: Fields) -> datetime | None:
    if not (found := fields.first("expiration_date")):
        return None
    last_day = check(Moment, found[0], read_time(*found))
    return last_day + timedelta(days=1) if last_day.year < datetime.max.year else None
