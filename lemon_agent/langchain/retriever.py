"""Both memories as a LangChain retriever."""

import asyncio

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from lemon_agent.langchain.identity import current_user
from lemon_agent.memory import PersonaMemory
from lemon_agent.store.archive import fact_to_json


class PersonaRetriever(BaseRetriever):
    """The `k` facts, the user's or the bot's, that best fit a query.

    Like other retrievers it fills `k` however poor the fit; raise `min_score` to keep it quiet.

    Example:
        ```python
        PersonaRetriever(memory=memory, user_id="ana", k=3).invoke("Where do I live?")
        ```
    """

    memory: PersonaMemory
    user_id: str | None = None
    k: int = 5
    min_score: float = 0.0

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        k, user_id = self.k if k is None else k, current_user(self.user_id)
        recall = self.memory.recall(query, user_id=user_id, k=k, min_score=self.min_score)
        documents = []
        for fact in sorted([*recall.user, *recall.bot], key=lambda fact: -fact.score)[:k]:
            metadata = {**fact_to_json(fact), "score": fact.score}
            documents.append(Document(metadata.pop("text"), id=fact.id, metadata=metadata))
        return documents

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        search = self._get_relevant_documents
        return await asyncio.to_thread(search, query, run_manager=run_manager.get_sync(), k=k)
