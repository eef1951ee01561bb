"""Export files: JSON Lines of a header, facts, receipts and passages. They hold no vectors."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt

from lemon_agent.core.arguments import FactText, Id, Metadata, Moment, Text, check
from lemon_agent.core.rows import FactRow, PassageRow, Receipt, Row, from_json
from lemon_agent.errors import FileError
from lemon_agent.formats.jsonfile import StrPath, at_line, read_values

FORMAT = 2
TYPE = "lemon-agent archive"


@dataclass
class Contents:
    """One user's part of an archive."""

    facts: list[FactRow] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    passages: defaultdict[str | None, list[PassageRow]] = field(  # by receipt
        default_factory=lambda: defaultdict(list)
    )

    @property
    def ids(self) -> list[str]:
        rows: list[Row] = [*self.facts, *self.receipts, *chain(*self.passages.values())]
        return [row.id for row in rows]


def _in_utc_if_naive(time: datetime) -> datetime:
    return check(Moment, "the time", time if time.tzinfo else time.replace(tzinfo=UTC))


_Time = Annotated[datetime, AfterValidator(_in_utc_if_naive)]


class _Line(BaseModel):
    """The limits that a store's own rows keep by construction."""

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)

    type: Literal["fact", "passage", "receipt"]
    id: Annotated[str, Field(pattern="^[0-9a-f]{24}$")]
    user_id: Id
    agent_id: Id | None = None
    text: FactText | None = None
    message_id: Id | None = None
    conversation_id: Id | None = None
    metadata: Metadata | None = None
    replaced_by: Id | None = None
    conversation: Id | None = None
    slot: Id | None = None
    fingerprint: Id | None = None
    in_reply_to: Text | None = None
    subject: Text | None = None
    name: Text | None = None
    span: tuple[NonNegativeInt, NonNegativeInt] | None = None
    start: NonNegativeInt = 0
    said_at: _Time | None = None
    confirmed_at: _Time | None = None
    expires_at: _Time | None = None
    replaced_at: _Time | None = None


def write(path: StrPath, rows: Iterable[Row]) -> None:
    lines = chain([{"type": TYPE, "format": FORMAT}], (row.to_json() for row in rows))
    write_text(path, (json.dumps(line, ensure_ascii=False) + "\n" for line in lines))


def write_text(path: StrPath, pieces: Iterable[str]) -> None:
    """Write beside `path` and rename, so that a failure leaves an earlier export whole."""
    target = Path(path)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, "archive")
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(pieces)
            draft.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error


def read(path: StrPath) -> dict[str, Contents]:
    """The whole file by user, checked before any of it is used."""
    values = read_values(path)
    line, header = next(values, (1, None))
    with at_line(path, line):
        if not isinstance(header, dict) or header.get("type") != TYPE:
            raise ValueError("not a lemon-agent export; for a chat log, use ingest")
        if not isinstance(header["format"], int | float):
            raise ValueError("format must be a number")
        if header["format"] > FORMAT:
            raise ValueError(f"format version {header['format']} is newer than this release reads")

    rows: dict[str, tuple[int, Row]] = {}
    for line, value in values:
        with at_line(path, line):
            row = from_json(_Line.model_validate(value).model_dump(exclude_unset=True))
            if (first := rows.setdefault(row.id, (line, row))[1]).user_id != row.user_id:
                raise ValueError(f"the id {first.id} belongs to another user; nothing was loaded")

    users: defaultdict[str, Contents] = defaultdict(Contents)
    by_id, sound = {row_id: row for row_id, (_, row) in rows.items()}, set[str]()
    for line, row in rows.values():
        with at_line(path, line):
            if isinstance(row, FactRow):
                sound |= _trail(row, by_id, sound)
                users[row.user_id].facts.append(row)
            elif isinstance(row, Receipt):
                users[row.user_id].receipts.append(row)
            elif isinstance(by_id.get(row.receipt_id or ""), Receipt):
                users[row.user_id].passages[row.receipt_id].append(row)
            else:
                raise ValueError("this passage has no receipt, or one that belongs to another user")
    return users


def _trail(row: FactRow, rows: dict[str, Row], sound: set[str]) -> set[str]:
    """Every replaced fact must lead to a current one, or nothing could reach it to forget it."""
    if bool(row.replaced_by) != bool(row.fact.replaced_at):
        raise ValueError("replaced_by and replaced_at must be given together")
    trail = {row.id}
    while row.replaced_by and row.id not in sound:
        later = rows.get(row.replaced_by)
        if not isinstance(later, FactRow) or (later.user_id, later.side) != (row.user_id, row.side):
            raise ValueError("replaced_by names no fact of this speaker in the file")
        if later.id in trail:
            raise ValueError("replaced_by leads round in a circle")
        trail.add((row := later).id)
    return trail
