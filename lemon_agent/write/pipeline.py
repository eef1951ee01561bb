"""The whole of a write:

    message ─► secrets out ─► passages ──────────────────────────► transcript
                   └─► reader, with the turns before it ─► reviser ─► facts

A user's ledger is held only to look and to commit. The models run in between. Another thread makes
the passages' vectors meanwhile, and then reads the message for the recall that will follow.
"""

import secrets as randomness
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse
from typing import Any

from lemon_agent.core.arguments import now
from lemon_agent.core.facts import Change, Fact, Statement
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.messages import Message, Passage
from lemon_agent.core.rows import FactRow, Owner, PassageRow, Receipt, conversation_key, digest
from lemon_agent.core.shelf import Shelf
from lemon_agent.core.transcript import overlap
from lemon_agent.models.parallel import ahead, offered
from lemon_agent.settings import READ_AHEAD_BYTES
from lemon_agent.steps import Steps
from lemon_agent.store.cache import Ledgers
from lemon_agent.write import passages, secrets
from lemon_agent.write.commit import Draft, commit, judge
from lemon_agent.write.reading import Reading, Turn
from lemon_agent.write.redaction import all_redacted, answering, redacted


@dataclass(frozen=True)
class WritePipeline:
    steps: Steps
    ledgers: Ledgers
    persona: Callable[[], Shelf[FactRow]]
    agent_id: str

    def observe(self, user_id: str, message: Message) -> list[Change]:
        return self._observe(user_id, redacted(message))

    def remember(
        self, user_id: str, message: Message, statement: Statement, *, pinned: bool
    ) -> list[Change]:
        """Store `statement` as it is. It is no turn of a conversation, so it leaves no passage."""
        owner = Owner(user_id, message.speaker, self.agent_id)
        message = redacted(message)
        statement = replace(statement, text=secrets.mask(statement.text))
        if not (described := self.steps.reader.describe(statement, message)):
            return []
        receipt = None
        if message.id:
            receipt_id = owner.receipt_id(message.id)
            receipt = Receipt(receipt_id, user_id, owner.speaker, conversation=receipt_id)
        row = _fact_row(owner, message, described).edited(pinned=pinned)
        judged = judge(
            Draft(owner, message.at, receipt, [row]), self.steps, self.ledgers, self.persona
        )
        return commit(judged, self.steps, self.ledgers)

    def ingest(self, user_id: str, log: Iterable[Message]) -> Iterator[list[Change]]:
        """`observe` for each message, while other threads take the next through the backbone."""

        def prepare(message: Message) -> None:
            owner = Owner(user_id, message.speaker, self.agent_id)
            with self.ledgers.reading(user_id) as ledger:
                if not _identified(ledger, owner, message):
                    return
            self.steps.reader.prepare(message)
            for row in filterfalse(passages.is_sketched, self._passages(owner, message)):
                self.steps.embed(row)

        for message in ahead(all_redacted(log), prepare, _bytes, READ_AHEAD_BYTES):
            yield self._observe(user_id, message)

    def _observe(self, user_id: str, message: Message) -> list[Change]:
        owner = Owner(user_id, message.speaker, self.agent_id)
        with self.ledgers.reading(user_id) as ledger:
            if not (heard := _identified(ledger, owner, message)):
                return []
            message, receipt = heard
            turns = ledger.transcript.context(receipt)
            earlier = [_turn(ledger, turn) for turn in turns]
            answers_withheld = ledger.transcript.answers_withheld(receipt)

        context = _likely_context(message, earlier)
        message = _in_reply(message, turns, earlier)
        cut = [] if answers_withheld else self._passages(owner, message)
        with (
            offered([partial(self.steps.embed, row) for row in cut]) as embedded,
            offered([partial(self.steps.matcher.read, context)] if context else []),
        ):
            reading = self._read(message, earlier, withheld=answers_withheld)
            withheld = reading.withheld or bool(reading.barred)
            named = None if reading.forgets is None else Statement(reading.forgets)
            draft = Draft(
                owner,
                message.at,
                replace(receipt, withheld=withheld, in_play=reading.in_play),
                [_fact_row(owner, message, statement) for statement in reading.statements],
                turns,
                reading.corrects,
                self._request(owner, message, reading.withdraws),
                self._request(owner, message, named),
            )
            judged = judge(draft, self.steps, self.ledgers, self.persona)
            kept = [] if reading.withheld else _as_read(embedded(), reading)
            return commit(judged, self.steps, self.ledgers, kept)

    def _read(self, message: Message, earlier: Sequence[Turn], *, withheld: bool) -> Reading:
        in_play = bool(earlier) and earlier[-1].in_play
        if withheld:
            return Reading(withheld=True, in_play=in_play)
        if message.bystander:
            return Reading(voices=[((0, len(message.text)), "quote")], in_play=in_play)
        return self.steps.reader.read(message, earlier)

    def _request(self, owner: Owner, message: Message, words: Statement | None) -> FactRow | None:
        return self.steps.embed(_fact_row(owner, message, words)) if words else None

    def _passages(self, owner: Owner, message: Message) -> list[PassageRow]:
        if not self.steps.settings.keeps(message.at or now()):
            return []
        whole = Passage(id="", text=message.text, name=message.name, **_origin(owner, message))
        return list(map(PassageRow(whole).part, passages.split(message.text)))


def _as_read(rows: Iterable[PassageRow], reading: Reading) -> list[PassageRow]:
    """Each in its voice, less those on a barred topic."""
    return [
        replace(
            row, passage=replace(row.passage, voice=passages.voice_of(row.span, reading.voices))
        )
        for row in rows
        if not any(overlap(row.span, span) for span in reading.barred)
    ]


def _bytes(message: Message) -> int:
    return len(message.text.encode())


def _identified(ledger: Ledger, owner: Owner, message: Message) -> tuple[Message, Receipt] | None:
    """The message with the id that it is stored under, and its receipt. None if it was heard."""
    message_id = message.id or randomness.token_hex(12)
    fingerprint = digest(" ".join(message.text.split()))[:6]
    known = ledger.find(owner.receipt_id(message_id))
    if known and not message.live and known.fingerprint not in (None, fingerprint):
        message_id = digest(message_id, fingerprint)  # another log that numbers its messages alike
        known = ledger.find(owner.receipt_id(message_id))
    if known:
        return None
    conversation = message.conversation_id and conversation_key(
        owner.user_id, message.conversation_id
    )
    slot = conversation and message.follows and owner.key(conversation, message.follows)
    return replace(message, id=message_id), Receipt(
        owner.receipt_id(message_id),
        owner.user_id,
        owner.speaker,
        message.at or now(),
        conversation,
        slot,
        fingerprint,
    )


def _turn(ledger: Ledger, receipt: Receipt) -> Turn:
    text = ""
    for row in ledger.transcript.message(receipt.id):
        text = text.ljust(min(row.start, len(text) + 1)) + row.passage.text
    facts = sorted(ledger.facts_from(receipt.id), key=lambda row: row.span or (0, 0), reverse=True)
    subject = next((row.fact.subject for row in facts if row.fact.subject), None)
    return Turn(receipt.speaker, text.strip(), receipt.in_play, subject)


def _in_reply(message: Message, turns: Sequence[Receipt], earlier: Sequence[Turn]) -> Message:
    if turns and turns[-1].withheld:
        return replace(message, in_reply_to=None)
    if message.in_reply_to is None and turns and turns[-1].speaker != message.speaker:
        return answering(message, earlier[-1].text)
    return message


def _likely_context(message: Message, earlier: Sequence[Turn]) -> list[str]:
    """That of the recall to come, if one will. A caller who gives the turn before has a history."""
    if not message.live or message.speaker == "bot":
        return []
    if not message.in_reply_to:
        return [message.text]
    own = [turn.text for turn in earlier if turn.speaker == "user" and turn.text]
    return [*own[-1:], message.in_reply_to, message.text]


def _origin(owner: Owner, message: Message) -> dict[str, Any]:
    """The fields that a fact and a passage both take from their message."""
    return {
        **vars(owner),
        "said_at": message.at or now(),
        "dated": message.live or message.at is not None,
        "message_id": message.id,
        "conversation_id": message.conversation_id,
        "metadata": message.metadata,
    }


def _fact_row(owner: Owner, message: Message, statement: Statement) -> FactRow:
    said = {name: value for name, value in vars(statement).items() if name != "span"}
    return FactRow(Fact(id="", **said, **_origin(owner, message)), span=statement.span)
