"""Adds an archive's rows to a store, and reads a store's rows for one."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain

from lemon_agent.core import revision
from lemon_agent.core.facts import Topic
from lemon_agent.core.rows import FactRow, PassageRow, Row
from lemon_agent.formats.archive import Contents
from lemon_agent.models.parallel import side_by_side
from lemon_agent.steps import Steps
from lemon_agent.store.cache import Ledgers
from lemon_agent.write import secrets

_BATCH = 200


def load(ledgers: Ledgers, steps: Steps, users: Mapping[str, Contents]) -> None:
    for user_id, contents in users.items():
        _check_owner(ledgers, user_id, contents.ids)
    for user_id, contents in users.items():
        _drop_topics(contents, steps.settings.never_store)
        # The facts come first: a receipt without them would keep a replay from storing them.
        facts = [steps.embed(_masked_fact(row)) for row in contents.facts]
        with ledgers.writing(user_id) as ledger:
            revision.take_in(ledger, facts)
        for start in range(0, len(contents.receipts), _BATCH):
            receipts = contents.receipts[start : start + _BATCH]
            messages = side_by_side(
                [partial(_embedded, steps, contents.passages[receipt.id]) for receipt in receipts]
            )
            with ledgers.writing(user_id) as ledger:
                for receipt, passages in zip(receipts, messages, strict=True):
                    if not ledger.find(receipt.id):
                        ledger.append(receipt, passages)


def rows_of(ledgers: Ledgers, user_id: str) -> Iterator[Row]:
    """As they stand at one moment."""
    with ledgers.frozen(user_id) as ledger:
        for row in ledger.facts.values():  # in format 1, a race could remove a successor
            yield row if row.replaced_by in ledger.facts else revision.current(row)
        yield from (receipts := sorted(ledger.receipts(), key=lambda r: (r.number, r.id)))
        heard = {receipt.id for receipt in receipts}  # a long message may have been cut short
        recent = sorted(ledger.transcript.passages.values(), key=lambda r: (r.number, r.start))
        yield from (
            row for row in chain(ledger.older("passage"), recent) if row.receipt_id in heard
        )


def _drop_topics(contents: Contents, topics: Container[Topic]) -> None:
    """Their facts go, with what those replaced, and the passages of their messages."""
    gone = [row for row in contents.facts if row.fact.topic in topics]
    while gone:
        ids = {row.id for row in gone}
        contents.facts = [row for row in contents.facts if row.id not in ids]
        for row in gone:
            contents.passages.pop(row.receipt_id, None)
        gone = [row for row in contents.facts if row.replaced_by in ids]


def _check_owner(ledgers: Ledgers, user_id: str, ids: list[str]) -> None:
    """An export edited to another user id would otherwise take rows away from the first."""
    for start in range(0, len(ids), _BATCH):
        for row in ledgers.store.get(ids[start : start + _BATCH]):
            if row.user_id != user_id:
                raise ValueError(f"the id {row.id} belongs to another user; nothing was loaded")


def _masked_fact(row: FactRow) -> FactRow:
    asked = row.fact.in_reply_to
    return row.edited(
        text=secrets.mask(row.fact.text, asked or ""), in_reply_to=asked and secrets.mask(asked)
    )


def _embedded(steps: Steps, rows: list[PassageRow]) -> list[PassageRow]:
    return [
        steps.embed(replace(row, passage=replace(row.passage, text=secrets.mask(row.passage.text))))
        for row in rows
        if steps.settings.keeps(row.passage.said_at)
    ]
