"""`PersonaMemory`: checks the arguments, and calls the two pipelines."""

import asyncio
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import Any, Self

from pydantic import SkipValidation

from lemon_agent.core import revision
from lemon_agent.core.arguments import (
    Count,
    EarlierText,
    FactText,
    Fraction,
    Id,
    Metadata,
    Moment,
    PastMoment,
    Text,
    check,
    checked,
    now,
    persona_texts,
)
from lemon_agent.core.facts import Change, Fact, Speaker, Statement, Topic
from lemon_agent.core.ledger import Ledger
from lemon_agent.core.messages import Message, Passage
from lemon_agent.core.rows import FactRow, Owner
from lemon_agent.core.shelf import Shelf
from lemon_agent.errors import StoreError
from lemon_agent.formats import archive, chatlog, mem0
from lemon_agent.formats.jsonfile import StrPath
from lemon_agent.formats.message import context_turns
from lemon_agent.read import profile
from lemon_agent.read.pipeline import ReadPipeline
from lemon_agent.read.pool import Scope
from lemon_agent.read.recall import Recall
from lemon_agent.settings import Settings
from lemon_agent.steps import build_steps
from lemon_agent.store.chroma import Vectors
from lemon_agent.store.clients import Location
from lemon_agent.store.database import Database
from lemon_agent.write import loading
from lemon_agent.write.editing import Editor
from lemon_agent.write.pipeline import WritePipeline


class PersonaMemory:
    """What users and the bot have said to each other, and what is true of them now.

    Args:
        location: A folder, a Chroma server's URL, or a Chroma client.
        agent_id: Whose bot facts and replies these are. All agents share what a user has said.
        bot_persona: Fixed facts about the bot. They are configuration, and are never stored.
        settings: Thresholds and switches.
        collection: Keeps several memories apart in one place.

    Raises:
        ValueError, TypeError: From any method, for a bad argument or an unknown id.
        LemonError: From any method, if the store or a model fails.

    Example:
        ```python
        with PersonaMemory("./memory") as memory:
            memory.observe("I live in Leeds. Any tips for rainy days?", user_id="ana")
            print(memory.recall("Where should I go for dinner?", user_id="ana").prompt())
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
        texts = persona_texts(bot_persona)
        self._agent_id = agent_id = check(Id, "agent_id", agent_id)
        self._steps = steps = build_steps(settings)
        self._persona = fixed = [
            _persona_fact(number, text, agent_id) for number, text in enumerate(texts, 1)
        ]
        persona = cache(lambda: Shelf(steps.embed(FactRow(fact)) for fact in fixed))
        self._vectors = Vectors(
            steps.vectors.backbone.name, steps.vectors.spec["width"], steps.embed
        )

        self._database = Database.acquire(location)
        self._release = weakref.finalize(self, self._database.release)
        try:
            self._ledgers = ledgers = self._database.ledgers(collection, self._vectors)
        except BaseException:
            self.close()
            raise
        self._write = WritePipeline(steps, ledgers, persona, agent_id)
        self._read = ReadPipeline(steps, ledgers, persona, agent_id)
        self._edit = Editor(steps, ledgers, agent_id)

    @property
    def settings(self) -> Settings:
        return self._steps.settings

    @checked
    def observe(
        self,
        text: Text,
        *,
        user_id: Id,
        speaker: Speaker = "user",
        at: PastMoment | None = None,
        message_id: Id | None = None,
        in_reply_to: EarlierText | None = None,
        conversation_id: Id | None = None,
        follows: Id | None = None,
        metadata: Metadata | None = None,
    ) -> list[Change]:
        """Add a message to the transcript, and store what it says about its speaker.

        Args:
            at: When it was said. The default is now.
            message_id: One that was seen before changes nothing.
            in_reply_to: The other side's previous message. The default is the transcript's.
            conversation_id: Its earlier turns are the context. Without one, the user's latest are.
            follows: The id of the message before it in that conversation. If another message
                followed that one, this is its new version: the old, and all after it, go.
            metadata: A flat dict that its facts and passages carry, for `where`.
        """
        self._begin_call()
        message = Message(speaker, text, at, message_id, in_reply_to, conversation_id, follows)
        return self._write.observe(user_id, replace(message, metadata=metadata or {}, live=True))

    @checked
    def remember(
        self,
        text: FactText,
        *,
        user_id: Id,
        speaker: Speaker = "user",
        at: PastMoment | None = None,
        message_id: Id | None = None,
        pinned: bool = False,
        standing: bool = False,
        expires_at: Moment | None = None,
        metadata: Metadata | None = None,
    ) -> list[Change]:
        """Store `text` as one fact, with its secrets masked.

        Args:
            pinned: It neither replaces nor is replaced.
            standing: It is recalled whatever the context.
            expires_at: When it stops being true.
        """
        self._begin_call()
        message = Message(speaker, text, at, message_id, metadata=metadata or {}, live=True)
        statement = Statement(text, standing=standing, expires_at=expires_at)
        return self._write.remember(user_id, message, statement, pinned=pinned)

    def ingest(
        self,
        messages: StrPath | Iterable[Any],
        *,
        user_id: str,
        progress: Callable[[int, int], object] | None = None,
        name: str | None = None,
    ) -> list[Change]:
        """Observe a list of messages, or the path of a log or of a ChatGPT or Claude export.

        Args:
            progress: Called with the number of messages done, and their total.
            name: What a group's log calls the user, if not by their id.
        """
        self._begin_call()
        log, changes = chatlog.ChatLog.of(messages, user_id, name), []
        for done, changed in enumerate(self._write.ingest(user_id, log), 1):
            changes += changed
            if progress:
                progress(done, len(log))
        return changes

    @checked
    def recall(
        self,
        context: SkipValidation[str | Sequence[Any]],
        *,
        user_id: Id,
        k: Count | None = None,
        min_score: Fraction | None = None,
        at: Moment | None = None,
        where: Metadata | None = None,
    ) -> Recall:
        """What fits a message, or a list of them that ends with the user's.

        Args:
            k: The most facts of each speaker's, and the most passages.
            at: The present, for what has expired and for words such as "last week".
            where: Only what has these values in its `metadata`.
        """
        self._begin_call()
        return self._read.recall(
            user_id,
            context_turns(context),
            k=self.settings.top_k if k is None else k,
            min_score=self.settings.min_score if min_score is None else min_score,
            at=at or now(),
            scope=Scope(where),
        )

    @checked
    def search(
        self,
        query: Text,
        *,
        user_id: Id,
        k: Count = 10,
        since: Moment | None = None,
        until: Moment | None = None,
        where: Metadata | None = None,
    ) -> list[Passage]:
        """The `k` passages of earlier conversations that best fit `query`, however poorly."""
        self._begin_call()
        return self._read.search(user_id, query, k=k, scope=Scope(where, since, until))

    async def aobserve(self, text: str, **options: Any) -> list[Change]:
        """`observe`, off the event loop."""
        return await asyncio.to_thread(self.observe, text, **options)

    async def arecall(self, context: str | Sequence[Any], **options: Any) -> Recall:
        """`recall`, off the event loop."""
        return await asyncio.to_thread(self.recall, context, **options)

    @checked
    def facts(
        self, *, user_id: Id, speaker: Speaker | None = None, expired: bool = False
    ) -> list[Fact]:
        """The current facts, oldest first, after `bot_persona`. Or else those that `expired`."""
        speakers: list[Speaker] = [speaker] if speaker else ["user", "bot"]
        sides, present = {Owner(user_id, s, self._agent_id).side for s in speakers}, now()
        with self._ledger(user_id) as ledger:
            rows = [r for r in ledger.facts.values() if not r.replaced_by and r.side in sides]
        stored = [row.fact for row in rows if row.fact.has_expired(present) == expired]
        persona = self._persona_facts(user_id) if "bot" in speakers and not expired else []
        return [*persona, *sorted(stored, key=lambda fact: fact.said_at)]

    def profile(self, *, user_id: str) -> dict[Topic, list[Fact]]:
        """The user's current facts by topic, fit to show to them."""
        return profile.by_topic(self.facts(user_id=user_id, speaker="user"))

    def users(self) -> list[str]:
        """The id of every user of whom anything is stored."""
        self._begin_call()
        return self._ledgers.store.users()

    @checked
    def get(self, fact_id: Id, *, user_id: Id) -> Fact:
        """One fact, whether current, replaced or expired."""
        if fixed := [fact for fact in self._persona_facts(user_id) if fact.id == fact_id]:
            return fixed[0]
        with self._ledger(user_id) as ledger:
            return ledger.fact(fact_id).fact

    @checked
    def history(self, fact_id: Id, *, user_id: Id) -> list[Fact]:
        """What this fact replaced, and its other wordings, newest first."""
        if any(fact.id == fact_id for fact in self._persona):
            return []
        with self._ledger(user_id) as ledger:
            return revision.history(ledger, fact_id)

    @checked
    def update(
        self, fact_id: Id, *, user_id: Id, text: FactText | None = None, pinned: bool | None = None
    ) -> Fact:
        """Correct or pin a fact. It keeps its id, date and history."""
        self._begin_call()
        return self._edit.update(user_id, fact_id, text, pinned)

    @checked
    def restore(self, fact_id: Id, *, user_id: Id) -> list[Change]:
        """Make a replaced fact current again. The one that replaced it goes to history."""
        self._begin_call()
        return [self._edit.restore(user_id, fact_id)]

    @checked
    def forget(self, fact_id: Id, *, user_id: Id) -> None:
        """Erase a fact and its history, with its words in the transcript and their replies."""
        self._begin_call()
        self._edit.forget_fact(user_id, fact_id)

    @checked
    def forget_message(self, message_id: Id, *, user_id: Id) -> None:
        """Erase a message with its facts. What those had replaced is current again."""
        self._begin_call()
        self._edit.forget_message(user_id, message_id)

    @checked
    def forget_conversation(self, conversation_id: Id, *, user_id: Id) -> None:
        """`forget_message` for each of its messages."""
        self._begin_call()
        self._edit.forget_conversation(user_id, conversation_id)

    @checked
    def forget_user(self, user_id: Id) -> None:
        """Erase all that is stored for a user, by every agent."""
        self._begin_call()
        self._ledgers.remove_user(user_id)

    def purge(self) -> None:
        """Compact every memory in a folder, and erase what a Chroma server has left there."""
        self._begin_call()
        self._database.purge(self._vectors)

    def export(self, path: StrPath, *, user_id: str | None = None) -> None:
        """Write one user's memory, or everyone's, as JSON Lines."""
        self._begin_call()
        self._edit.prune()
        users = self.users() if user_id is None else [check(Id, "user_id", user_id)]
        archive.write(path, (row for user in users for row in loading.rows_of(self._ledgers, user)))

    def load(self, path: StrPath, *, user_id: str | None = None) -> None:
        """Add what an export holds, forgotten facts included. Later replacements stand.

        Args:
            path: A file that `export` wrote, or memories from mem0.
            user_id: For those of mem0's memories that name no user.
        """
        self._begin_call()
        if mem0.is_export(path):
            for owner, message, statement in mem0.read(path, user_id):
                self._write.remember(owner, message, statement, pinned=False)
        elif user_id is None:
            loading.load(self._ledgers, self._steps, archive.read(path))
        else:
            raise ValueError("a user id is only for mem0's memories; an archive names its users")

    def warm_up(self) -> None:
        """Do now what the first turn would wait for: fetch and load the models, and migrate."""
        self._begin_call()
        self._ledgers.prepare_to_write()
        self._steps.warm_up()

    def close(self) -> None:
        """Let go of the store. A folder is unlocked once every memory on it is closed."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin_call(self) -> None:
        if not self._release.alive:
            raise StoreError("this memory is closed")
        self._edit.prune_if_due()

    def _ledger(self, user_id: str) -> AbstractContextManager[Ledger]:
        self._begin_call()
        return self._ledgers.reading(user_id)

    def _persona_facts(self, user_id: str) -> list[Fact]:
        return [replace(fact, user_id=user_id) for fact in self._persona]


def _persona_fact(number: int, text: str, agent_id: str) -> Fact:
    return Fact(
        id=f"persona-{number}",
        text=text,
        user_id="",
        speaker="bot",
        agent_id=agent_id,
        said_at=now(),
        pinned=True,
        standing=True,
    )
