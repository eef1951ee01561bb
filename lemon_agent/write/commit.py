"""The last step of a write: one message's rows go into the ledger, and its requests are met."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from lemon_agent.core import erasure, revision
from lemon_agent.core.arguments import now
from lemon_agent.core.facts import Change
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.rows import FactRow, Owner, PassageRow, Receipt, Relation
from lemon_agent.core.shelf import Shelf
from lemon_agent.models.parallel import side_by_side
from lemon_agent.steps import Steps
from lemon_agent.store.cache import Ledgers
from lemon_agent.write.editing import erasing
from lemon_agent.write.forgetting import Forgetting
from lemon_agent.write.requests import Request, corrected, withdraw
from lemon_agent.write.reviser import Relations, Verdicts


@dataclass(frozen=True)
class Draft:
    """A message that has been read.

    Attributes:
        turns: The messages before it, oldest first.
        withdrawal: The words that cancel an instruction.
        forgets: The words that name what is to be erased; with no text, what was just said.
    """

    owner: Owner
    at: datetime | None
    receipt: Receipt | None
    facts: Sequence[FactRow]
    turns: Sequence[Receipt] = ()
    corrects: bool = False
    withdrawal: FactRow | None = None
    forgets: FactRow | None = None


class Judged(NamedTuple):
    """A draft whose facts have their vectors, and have been read beside their rivals so far."""

    draft: Draft
    verdicts: Verdicts


def judge(
    draft: Draft, steps: Steps, ledgers: Ledgers, persona: Callable[[], Shelf[FactRow]]
) -> Judged:
    owner, verdicts = draft.owner, Verdicts(steps.reviser)
    facts = side_by_side([partial(steps.embed, row) for row in draft.facts])
    if owner.speaker == "bot":
        verdicts.settle(rivals := verdicts.rivals(facts, persona()))
        facts = [row for row, related in verdicts.relations(rivals).items() if not related]
    if facts:
        with ledgers.reading(owner.user_id) as ledger:
            rivals = verdicts.rivals(facts, ledger.shelf(owner))
        verdicts.settle(rivals)
    return Judged(replace(draft, facts=facts), verdicts)


def commit(
    judged: Judged, steps: Steps, ledgers: Ledgers, passages: Sequence[PassageRow] = ()
) -> list[Change]:
    """What the reviser has yet to read, such as a new rival, is read with the ledger let go."""
    draft, verdicts = judged
    owner, receipt = draft.owner, draft.receipt
    forgetting = draft.forgets and Forgetting(steps, draft.forgets, draft.turns)
    writing = partial(erasing, steps, ledgers) if forgetting else ledgers.writing
    while True:
        with writing(owner.user_id) as ledger:
            if receipt and ledger.find(receipt.id):
                return []
            if receipt:
                erasure.discard(ledger, ledger.transcript.superseded_by(receipt))
                if ledger.transcript.answers_withheld(receipt):  # perhaps only since it was read
                    ledger.append(replace(receipt, withheld=True))
                    return []
            rivals = verdicts.rivals(draft.facts, ledger.shelf(owner))
            suspects = forgetting.suspects(ledger) if forgetting else []
            if not verdicts.open_pairs(rivals) and not (forgetting and forgetting.unread(suspects)):
                relations = verdicts.relations(rivals)
                if draft.corrects:
                    _correct(ledger, draft, relations)
                gone = forgetting.erase(ledger, suspects) if forgetting else []
                return gone + _apply(ledger, steps, draft, passages, relations)
        verdicts.settle(rivals)
        if forgetting:
            forgetting.read(suspects)


def _correct(ledger: Ledger, draft: Draft, relations: Relations) -> None:
    if pair := corrected(ledger, draft.facts, draft.turns):
        new, wrong = pair
        if Relation.REPLACES not in relations[new].values():
            relations[new][wrong] = Relation.REPLACES
        if new.fact.in_reply_to:  # "sorry, 3" shows neither a topic nor whom it is about
            own = new.fact.subject
            subject = wrong.fact.subject if own and own not in new.fact.text else own
            relations[new.edited(topic=wrong.fact.topic, subject=subject)] = relations.pop(new)


def _apply(
    ledger: Ledger, steps: Steps, draft: Draft, passages: Sequence[PassageRow], judged: Relations
) -> list[Change]:
    present = now()  # under the lock, so that the times of live messages only rise
    said_at, changes = draft.at or present, []
    if draft.receipt:
        dated = [replace(r, passage=replace(r.passage, said_at=said_at)) for r in passages]
        ledger.append(replace(draft.receipt, said_at=said_at), dated)
    if row := draft.withdrawal:
        words = row.edited(said_at=said_at, confirmed_at=said_at)
        changes += withdraw(ledger, Request(steps, words, draft.turns))

    written: set[str] = set()
    for row, relations in judged.items():
        new = row.edited(said_at=said_at, confirmed_at=said_at)
        changes.append(revision.apply(ledger, new, relations, written, present))
        written.add(changes[-1].fact.id)
    return changes
