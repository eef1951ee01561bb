"""A made-up user's whole memory, with questions whose answers are known, for the ranker."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from eval_lab.seam.memory import (
    Array,
    FactRow,
    Ledger,
    PassageRow,
    Receipt,
    Said,
    Span,
    Speaker,
    Voice,
    overlap,
    passages,
)
from lemon_agent import Fact, Passage

USER, AGENT = "user", "agent"


class Stated(NamedTuple):
    span: Span
    subject: str | None = None
    in_reply_to: str | None = None
    is_replaced: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    """A message, and the facts in it. If it is not `kept`, only they are stored."""

    speaker: Speaker
    text: str
    at: datetime
    facts: Sequence[Stated] = ()
    voices: Sequence[tuple[Span, Voice]] = ()
    name: str | None = None
    kept: bool = True

    @property
    def whole(self) -> Span:
        return 0, len(self.text)


Place = tuple[Line, Span]


class Ask(NamedTuple):
    """Each of its `needs` is met by a row from any one of that need's places."""

    source: str
    key: str  # asks with one key are held out together
    context: Sequence[str]
    at: datetime
    needs: Sequence[Sequence[Place]] = ()


@dataclass
class Scene:
    lines: list[Line]
    asks: list[Ask]
    _rows: dict[Line, list[Said]] = field(default_factory=dict)

    def ledger(self, embed: Callable[[Said], Array]) -> Ledger:
        ledger = Ledger(USER)
        for number, line in enumerate(sorted(self.lines, key=lambda line: line.at)):
            rows = self._rows[line] = [
                replace(r, vector=embed(r)) for r in _rows(line, str(number))
            ]
            for row in rows:
                if isinstance(row, FactRow):
                    ledger.put(row)
            if kept := [row for row in rows if isinstance(row, PassageRow)]:
                ledger.append(Receipt(str(kept[0].receipt_id), USER, line.speaker, line.at), kept)
        return ledger

    def meeting(self, need: Iterable[Place]) -> set[str]:
        """The ids of the rows that meet a need."""
        return {
            r.id
            for line, span in need
            for r in self._rows[line]
            if r.span and overlap(r.span, span)
        }


def _rows(line: Line, message_id: str) -> list[Said]:
    origin = {"user_id": USER, "speaker": line.speaker, "agent_id": AGENT, "said_at": line.at}
    whole = Passage(id="", text=line.text, message_id=message_id, name=line.name, **origin)  # type: ignore[arg-type]
    rows: list[Said] = []
    for span in passages.split(line.text) if line.kept else ():
        row = PassageRow(whole).part(span)
        voice = passages.voice_of(span, line.voices)
        rows.append(replace(row, passage=replace(row.passage, voice=voice)))
    for span, subject, asked, is_replaced in line.facts:
        fact = Fact(id=f"{message_id} {span}", text=line.text[slice(*span)], **origin)  # type: ignore[arg-type]
        fact = replace(fact, subject=subject, in_reply_to=asked, message_id=message_id)
        row_of_fact = FactRow(fact, span=span)
        if is_replaced:
            row_of_fact = replace(row_of_fact.edited(replaced_at=line.at), replaced_by="another")
        rows.append(row_of_fact)
    return rows
