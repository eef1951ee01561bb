"""LangChain components over a `PersonaMemory`."""

from lemon_agent.langchain.components import CPMReranker, PersonaExtractor
from lemon_agent.langchain.middleware import PersonaMemoryMiddleware
from lemon_agent.langchain.retriever import PersonaRetriever
from lemon_agent.langchain.tools import memory_tools
from lemon_agent.live.run import Turn

__all__ = [
    "CPMReranker",
    "PersonaExtractor",
    "PersonaMemoryMiddleware",
    "PersonaRetriever",
    "Turn",
    "memory_tools",
]
