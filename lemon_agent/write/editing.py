"""Changes to what is stored already: correcting, restoring and forgetting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from lemon_agent.core import erasure, revision
from lemon_agent.core.arguments import now
from lemon_agent.core.facts import Change, Fact
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.rows import Owner, Receipt, conversation_key
from lemon_agent.errors import ModelError, NotFoundError
from lemon_agent.steps import Steps
from lemon_agent.store.cache import Ledgers
from lemon_agent.write import secrets

_PRUNE_SECONDS = 3_600

# When each store was last pruned, by `keep_days`. Memories come and go faster than that.
_pruned: WeakKeyDictionary[Ledgers, dict[float | None, float]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Editor:
    steps: Steps
    ledgers: Ledgers
    agent_id: str

    def update(self, user_id: str, fact_id: str, text: str | None, pinned: bool | None) -> Fact:
        correction = None
        if text is not None:
            with self.ledgers.reading(user_id) as ledger:
                row = ledger.fact(fact_id)
            masked = secrets.mask(text, row.fact.in_reply_to or "")
            correction = self.steps.embed(row.edited(text=masked))
        with self.ledgers.writing(user_id) as ledger:
            row = ledger.fact(fact_id)
            if correction and correction.fact.text != row.fact.text:
                row = row.edited(text=correction.fact.text)
                row = replace(row, vector=correction.vector, corrected=True)
            ledger.put(row := row if pinned is None else row.edited(pinned=pinned))
        return row.fact

    def restore(self, user_id: str, fact_id: str) -> Change:
        with self.ledgers.writing(user_id) as ledger:
            return revision.restore(ledger, fact_id, now())

    def forget_fact(self, user_id: str, fact_id: str) -> None:
        with erasing(self.steps, self.ledgers, user_id) as ledger:
            erasure.forget_fact(ledger, fact_id, self.steps.matcher.echoes)

    def forget_message(self, user_id: str, message_id: str) -> None:
        owners = Owner(user_id, "user", self.agent_id), Owner(user_id, "bot", self.agent_id)
        with erasing(self.steps, self.ledgers, user_id) as ledger:
            ids = {owner.receipt_id(message_id) for owner in owners}
            if not (heard := set(filter(ledger.find, ids))):
                raise NotFoundError(f"this user has no stored message with id {message_id!r}")
            erasure.forget_messages(ledger, heard, self.steps.matcher.echoes)

    def forget_conversation(self, user_id: str, conversation_id: str) -> None:
        key = conversation_key(user_id, conversation_id)
        with erasing(self.steps, self.ledgers, user_id) as ledger:
            if not (heard := {r.id for r in ledger.receipts() if r.conversation == key}):
                raise NotFoundError(f"this user has no conversation with id {conversation_id!r}")
            erasure.forget_messages(ledger, heard, self.steps.matcher.echoes)

    def prune(self) -> None:
        """Erase every user's passages that are past `keep_days`."""
        if cutoff := self.steps.settings.kept_since():
            _pruned.setdefault(self.ledgers, {})[self.steps.settings.keep_days] = time.monotonic()
            for user_id in self.ledgers.store.users(said_before=cutoff):
                with self.ledgers.writing(user_id) as ledger:
                    erasure.prune(ledger, cutoff)

    def prune_if_due(self) -> None:
        if days := self.steps.settings.keep_days:
            last = _pruned.get(self.ledgers, {}).get(days)
            if last is None or time.monotonic() - last > _PRUNE_SECONDS:
                self.prune()


@contextmanager
def erasing(steps: Steps, ledgers: Ledgers, user_id: str) -> Iterator[Ledger]:
    """Erases first, so that no model can hold it up, then makes vectors for what is left."""
    with ledgers.writing(user_id) as ledger:
        yield ledger
        ledger.erases = True
        words = (row for row in ledger.written.values() if not isinstance(row, Receipt))
        cut = [row for row in words if not row.vector.any()]
    with suppress(ModelError):
        if embedded := list(map(steps.embed, cut)):
            with ledgers.writing(user_id) as ledger:
                for row in embedded:
                    if (held := ledger.find(row.id)) and held.to_json() == row.to_json():
                        ledger.put(row)
