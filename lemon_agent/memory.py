"""`PersonaMemory`: joins the steps."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import product
from typing import Any, Self

from lemon_agent import chatlog, checks
from lemon_agent.facts import Change, Fact, Recall, ScoredFact, Speaker, Statement, plain_wording
from lemon_agent.jsonfile import StrPath
from lemon_agent.read.standing import standing_facts
from lemon_agent.rows import Entry, Owner, Relation, Row
from lemon_agent.settings import Settings
from lemon_agent.steps import build_steps
from lemon_agent.store import archive
from lemon_agent.store.chroma import Store
from lemon_agent.store.database import Location
from lemon_agent.store.ledger import Ledger

_SPEAKERS: tuple[Speaker, ...] = ("user", "bot")


class PersonaMemory:
    """What users, and the bot in talking to them, have said about themselves.

    Args:
        location: A folder, a Chroma server's URL, or a Chroma client.
        agent_id: Whose bot facts these are. All agents share a user's own facts.
        bot_persona: Fixed facts about the bot. They are configuration, and are never stored.
        settings: Thresholds and switches.
        collection: The Chroma collection to use.

    Example:
        ```python
        with PersonaMemory("./memory") as memory:
            memory.observe("I live in Leeds. Any tips for rainy days?", user_id="ana")
            memory.recall("Where should I go for dinner?", user_id="ana").user
        ```
    """

    def __init__(
        self,
        location: Location,
        *,
        agent_id: str = "default",
        bot_persona: Iterable[str] = (),
        settings: Settings = Settings(),  # noqa: B008 (frozen)
        collection: str = "lemon",
    ) -> None:
        if isinstance(bot_persona, str):
            raise TypeError("bot_persona must be a list of sentences, not one string")
        self._persona_texts = [checks.fact_text("bot_persona", text) for text in bot_persona]
        self._agent_id = checks.identifier("agent_id", agent_id)
        self._opened_at = checks.moment(None)
        self._steps = build_steps(settings)
        vectors = self._steps.vectors
        self._store = Store(location, collection, vectors.backbone.name, vectors.spec["width"])

    @property
    def settings(self) -> Settings:
        return self._steps.settings

    def observe(
        self,
        text: str,
        *,
        user_id: str,
        speaker: Speaker = "user",
        at: datetime | None = None,
        message_id: str | None = None,
        in_reply_to: str | None = None,
    ) -> list[Change]:
        """Store what a message says about its speaker.

        `at` is when it was said, and `in_reply_to` the other side's previous message. A
        `message_id` that was seen before changes nothing.
        """
        owner, text = self._owner(user_id, speaker), checks.message("text", text)
        asked = checks.earlier_message("in_reply_to", in_reply_to)
        return self._write(
            owner, at, message_id, lambda: self._steps.statements(text, speaker, asked)
        )

    def remember(
        self,
        text: str,
        *,
        user_id: str,
        speaker: Speaker = "user",
        at: datetime | None = None,
        message_id: str | None = None,
        pinned: bool = False,
        standing: bool = False,
    ) -> list[Change]:
        """Store `text` as one fact. A pinned fact neither replaces nor is replaced."""
        statement = Statement(
            checks.fact_text("text", text), None, checks.flag("standing", standing)
        )
        owner, pinned = self._owner(user_id, speaker), checks.flag("pinned", pinned)
        return self._write(owner, at, message_id, lambda: [statement], pinned)

    def ingest(
        self,
        messages: StrPath | Iterable[Any],
        *,
        user_id: str,
        progress: Callable[[int, int], object] | None = None,
    ) -> list[Change]:
        """Observe a chat log: a list of messages, or a path. Calls `progress(done, total)`."""
        checks.identifier("user_id", user_id)
        log = [message for found in chatlog.conversations(messages) for message in found]
        changes = []
        for done, message in enumerate(log, 1):
            changes += self.observe(
                message.text,
                user_id=user_id,
                speaker=message.speaker,
                at=message.at,
                message_id=message.id,
                in_reply_to=message.in_reply_to,
            )
            if progress:
                progress(done, len(log))
        return changes

    def recall(
        self,
        context: str | Sequence[Any],
        *,
        user_id: str,
        k: int | None = None,
        min_score: float | None = None,
    ) -> Recall:
        """The facts that fit a message, or a list of them that ends with the user's."""
        settings, turns = self.settings, chatlog.context_turns(context)
        k = settings.top_k if k is None else checks.count("k", k)
        floor = settings.min_score if min_score is None else checks.fraction("min_score", min_score)
        persona, stored = self._persona(user_id), self._current(user_id, _SPEAKERS)
        ranked = self._steps.matcher.rank(turns, [*persona, *stored]) if turns else []

        def best(speaker: Speaker) -> list[ScoredFact]:
            fitting = [(e.fact, s) for e, s in ranked if s >= floor and e.fact.speaker == speaker]
            return [ScoredFact(**vars(fact), score=score) for fact, score in fitting[:k]]

        return Recall(best("user"), best("bot"), standing_facts(persona, stored))

    async def aobserve(self, text: str, **options: Any) -> list[Change]:
        """`observe`, off the event loop."""
        return await asyncio.to_thread(self.observe, text, **options)

    async def arecall(self, context: str | Sequence[Any], **options: Any) -> Recall:
        """`recall`, off the event loop."""
        return await asyncio.to_thread(self.recall, context, **options)

    def facts(self, *, user_id: str, speaker: Speaker | None = None) -> list[Fact]:
        """All current facts, oldest first, after `bot_persona`."""
        stored = self._current(user_id, _SPEAKERS if speaker is None else [speaker])
        persona = self._persona(user_id) if speaker != "user" else []
        return [e.fact for e in [*persona, *sorted(stored, key=lambda e: e.fact.said_at)]]

    def update(
        self, fact_id: str, *, user_id: str, text: str | None = None, pinned: bool | None = None
    ) -> Fact:
        """Correct or pin a fact. It keeps its id, date and history."""
        with self._ledger(user_id) as ledger:
            entry = ledger.get(fact_id)
            if pinned is not None:
                entry = entry.edited(pinned=checks.flag("pinned", pinned))
            if text is not None:
                corrected = replace(entry.fact, text=checks.fact_text("text", text))
                entry = replace(self._steps.entry(corrected), replaced_by=entry.replaced_by)
            ledger.put(entry)
        return entry.fact

    def history(self, fact_id: str, *, user_id: str) -> list[Fact]:
        """What this fact replaced, newest first."""
        if any(entry.id == fact_id for entry in self._persona(user_id)):
            return []
        with self._ledger(user_id) as ledger:
            return [entry.fact for entry in ledger.history(fact_id)]

    def restore(self, fact_id: str, *, user_id: str) -> list[Change]:
        """Make a replaced fact current again. The one that replaced it goes to history."""
        with self._ledger(user_id) as ledger:
            return [ledger.restore(fact_id, checks.moment(None))]

    def forget(self, fact_id: str, *, user_id: str) -> None:
        """Remove a fact and its history."""
        with self._ledger(user_id) as ledger:
            ledger.forget(fact_id)

    def forget_user(self, user_id: str) -> None:
        """Remove all that is stored for a user, by every agent."""
        self._store.remove_user(checks.identifier("user_id", user_id))

    def purge(self) -> None:
        """Erase the bytes of forgotten facts from a folder that nothing else has open."""
        self._store.purge()

    def export(self, path: StrPath, *, user_id: str | None = None) -> None:
        """Write one user's memory, or everyone's, as JSON Lines."""
        archive.write(path, self._rows(self._store.users() if user_id is None else [user_id]))

    def load(self, path: StrPath) -> None:
        """Add what an export holds, forgotten facts included. Later replacements stand."""
        facts, receipts = archive.read(path)
        by_user: dict[str, list[Row]] = defaultdict(list)
        for fact, replaced_by in facts:
            by_user[fact.user_id].append(replace(self._steps.entry(fact), replaced_by=replaced_by))
        for receipt in receipts:
            by_user[receipt.user_id].append(receipt)
        self._store.add(by_user)

    def close(self) -> None:
        """Let go of the store. A folder is unlocked once every memory on it is closed."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(
        self,
        owner: Owner,
        at: datetime | None,
        message_id: str | None,
        statements: Callable[[], list[Statement]],
        pinned: bool = False,
    ) -> list[Change]:
        given_time = at if at is None else checks.moment(at)
        if message_id is not None:
            checks.identifier("message_id", message_id)
        receipt = owner.receipt(message_id) if message_id else None
        changes: list[Change] = []
        with self._store.ledger(owner.user_id) as ledger:
            if receipt and receipt in ledger:
                return []
            said_at = given_time or checks.moment(None)  # under the lock, so that times only rise
            for statement in statements():
                fact = Fact(
                    id="",
                    **vars(owner),
                    **vars(statement),
                    said_at=said_at,
                    message_id=message_id,
                    pinned=pinned,
                )
                new = self._steps.entry(fact)
                if owner.speaker == "user" or not self._relate(
                    new, self._persona(owner.user_id, said_at)
                ):
                    relations = self._relate(new, ledger.current(owner))
                    changes.append(ledger.apply(new, relations))
            if receipt and changes:
                ledger.put(receipt)
            seen = set(ledger.entries) if changes and self._store.is_shared else None
        if seen:
            self._settle(owner, {change.fact.id for change in changes}, seen)
        return changes

    def _settle(self, owner: Owner, written: set[str], seen: set[str]) -> None:
        """Weigh a write against facts that another process stored while it was under way.

        Of two writers at least one finds the other's facts here, and both come to one result.
        """
        with self._store.ledger(owner.user_id) as ledger:
            current = sorted(ledger.current(owner), key=lambda e: (e.fact.said_at, e.id))
            ours = [entry for entry in current if entry.id in written]
            for pair in product(ours, [entry for entry in current if entry.id not in seen]):
                earlier, later = sorted(pair, key=current.index)
                if self._relate(later, [earlier]):
                    ledger.supersede(earlier.id, later.id)

    def _relate(self, new: Entry, known: list[Entry]) -> dict[Entry, Relation]:
        words = plain_wording(new.fact)
        if identical := next((e for e in known if plain_wording(e.fact) == words), None):
            return {identical: Relation.SAME}
        return {} if new.fact.pinned else self._steps.reviser.judge(new, known)

    def _owner(self, user_id: str, speaker: Speaker) -> Owner:
        return Owner(checks.identifier("user_id", user_id), checks.speaker(speaker), self._agent_id)

    def _ledger(self, user_id: str) -> AbstractContextManager[Ledger]:
        return self._store.ledger(checks.identifier("user_id", user_id))

    def _current(self, user_id: str, speakers: Iterable[Speaker]) -> list[Entry]:
        owners = [self._owner(user_id, speaker) for speaker in speakers]
        with self._ledger(user_id) as ledger:
            return [entry for owner in owners for entry in ledger.current(owner)]

    def _rows(self, user_ids: Iterable[str]) -> Iterator[Row]:
        for user_id in user_ids:
            with self._ledger(user_id) as ledger:
                rows: list[Row] = [*ledger.entries.values(), *sorted(ledger.receipts)]
            yield from rows

    def _persona(self, user_id: str, at: datetime | None = None) -> list[Entry]:
        said_at = at or self._opened_at
        return [entry.edited(user_id=user_id, said_at=said_at) for entry in self._persona_entries]

    @cached_property
    def _persona_entries(self) -> list[Entry]:
        owner = Owner("", "bot", self._agent_id)
        fixed = {**vars(owner), "said_at": self._opened_at, "pinned": True, "standing": True}
        return [
            self._steps.entry(Fact(id=f"persona-{number}", text=text, **fixed))
            for number, text in enumerate(self._persona_texts, 1)
        ]
