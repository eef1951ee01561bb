"""The memory as a LangChain retriever."""

import asyncio
from typing import Any

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig

from lemon_agent.core.facts import ScoredFact, unpunctuated
from lemon_agent.core.messages import Passage
from lemon_agent.langchain.identity import current_mode, current_user
from lemon_agent.live.interface import Memory


class PersonaRetriever(BaseRetriever):
    """The `k` facts and passages, the user's or the bot's, that best fit a query.

    A document's metadata holds their fields, `score`, and `kind`: `"fact"` or `"passage"`.

    Args:
        memory: A `PersonaMemory`, or a client of one.
        user_id: Fixes the user. Otherwise it comes from the run's context or `configurable`.
        k: Like other retrievers it fills `k` however poor the fit.
        min_score: Raise it to keep the retriever quiet.
        passages: False for facts alone.

    Example:
        ```python
        PersonaRetriever(memory=memory, user_id="ana", k=3).invoke("Where do I live?")
        ```
    """

    memory: Memory
    user_id: str | None = None
    k: int = 5
    min_score: float = 0.0
    passages: bool = True

    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        # A retriever's search is not shown the config, which may hold the user id.
        user_id = None if current_mode(config) == "off" else current_user(self.user_id, config)
        return super().invoke(input, config, user_id=user_id, **kwargs)

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self.invoke, input, config, **kwargs)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        if not options["user_id"]:
            return []
        k = options.get("k", self.k)
        found = matches(self.memory, query, options["user_id"], k, self.min_score)
        # A chain reads a document's text alone, which could not show that it is out of date.
        wanted = [
            f for f in found if isinstance(f, ScoredFact) or (self.passages and not f.outdated)
        ]
        return list(map(_document, wanted[:k]))


def matches(
    memory: Memory, query: str, user_id: str, k: int, min_score: float = 0
) -> list[ScoredFact | Passage]:
    """Up to `k` of each kind: the facts that fit, and then the rest, best first."""
    recall = memory.recall(query, user_id=user_id, k=k, min_score=min_score)
    facts = [*recall.user, *recall.bot]
    stated = {unpunctuated(fact.text) for fact in facts}
    passages = [passage for passage in recall.passages if unpunctuated(passage.text) not in stated]

    def rank(found: ScoredFact | Passage) -> tuple[bool, float]:
        fits = isinstance(found, ScoredFact) and found.score >= memory.settings.min_score
        return fits, found.score

    return sorted([*facts, *passages], key=rank, reverse=True)


def _document(found: ScoredFact | Passage) -> Document:
    fields = found.to_json() | {"kind": "passage" if isinstance(found, Passage) else "fact"}
    return Document(fields.pop("text"), id=found.id, metadata=fields)
