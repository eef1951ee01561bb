import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage
from langchain_tests.integration_tests import RetrieversIntegrationTests

from lemon_agent.langchain import CPMReranker, PersonaExtractor, PersonaRetriever, memory_tools
from tests.helpers import ScriptedModel, texts, tool_call

FACTS = ["I keep bees.", "I work as a welder.", "I play the oboe."]


class TestStandardRetriever(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def _memory(self, memory):
        self.memory = memory
        for text in FACTS:
            memory.remember(text, user_id="ana")

    @property
    def retriever_constructor(self):
        return PersonaRetriever

    @property
    def retriever_constructor_params(self):
        return {"memory": self.memory, "user_id": "ana"}

    @property
    def retriever_query_example(self):
        return "What's my job?"


def test_the_retriever_covers_both_memories_of_the_configured_user(memory):
    memory.remember("I work as a welder.", user_id="ana")
    memory.remember("I keep bees.", user_id="ana", speaker="bot")
    memory.remember("I work as a pilot.", user_id="bo")
    found = PersonaRetriever(memory=memory).invoke(
        "What's my job?", {"configurable": {"user_id": "ana"}}
    )
    assert [(d.page_content, d.metadata["speaker"]) for d in found] == [
        ("I work as a welder.", "user"),
        ("I keep bees.", "bot"),
    ]


async def test_the_extractor_works_in_any_chain():
    assert (PersonaExtractor() | len).invoke("What time is it?") == 0
    assert await PersonaExtractor().ainvoke(HumanMessage("Thanks! I'm a vet.")) == ["I'm a vet."]
    assert PersonaExtractor().invoke([AIMessage("Which city do you live in?"), "Porto."]) == [
        "Porto."
    ]


def test_the_reranker_orders_any_documents_and_leaves_them_unchanged():
    documents = [Document(text, metadata={"n": n}) for n, text in enumerate(FACTS)]
    best, second = CPMReranker(top_n=2).compress_documents(documents, "What's my job?")
    assert best.metadata["n"] == 1
    assert best.metadata["relevance_score"] > second.metadata["relevance_score"]
    assert documents[1].metadata == {"n": 1}
    assert CPMReranker().compress_documents([], "anything") == []


def call(memory, user_id, name, **args):
    agent = create_agent(ScriptedModel(replies=[tool_call(name, **args)]), memory_tools(memory))
    return agent.invoke({"messages": "go"}, context={"user_id": user_id})["messages"][-2].text


def test_tools_reach_the_current_user_only(memory):
    call(memory, "ana", "save_memory", fact="I keep bees.")
    [fact] = memory.facts(user_id="ana")
    assert fact.id in call(memory, "ana", "search_memory", query="hobbies")
    assert call(memory, "bo", "search_memory", query="bees") == "Nothing is stored."
    assert "no stored fact" in call(memory, "bo", "forget_memory", fact_id=fact.id)
    assert texts(memory) == ["I keep bees."]
    call(memory, "ana", "forget_memory", fact_id=fact.id)
    assert texts(memory) == []
    assert not any("user_id" in tool.args for tool in memory_tools(memory))


def test_the_save_tool_refuses_a_secret(memory):
    assert "never stored" in call(memory, "ana", "save_memory", fact="My password is plums")
    assert texts(memory) == []
