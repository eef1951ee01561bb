import logging
from contextlib import closing

import chromadb
import httpx
import pytest
from langchain.agents import create_agent

from lemon_agent import LemonError, PersonaMemory
from lemon_agent.langchain import PersonaMemoryMiddleware
from tests.helpers import ScriptedModel, texts
from tests.servers import Handler, serving


def gate(upstream):
    """A proxy that asks for a token. Chroma itself checks none."""

    class Gate(Handler):
        token = "Bearer sesame"

        def forward(self):
            body = self.received()
            answer = httpx.Response(401, json={"error": "AuthError", "message": "wrong token"})
            if self.headers["authorization"] == self.token:
                headers = {"content-type": "application/json"}
                url = upstream + self.path
                answer = httpx.request(self.command, url, content=body, headers=headers)
            self.send(answer.status_code, "application/json", answer.content)

        do_GET = do_POST = forward

    return Gate


def test_a_servers_credentials_are_passed_through(chroma_server):
    quiet, token = chromadb.Settings(anonymized_telemetry=False), {"Authorization": "Bearer sesame"}
    with serving(guard := gate(chroma_server.url)) as url:
        with pytest.raises(LemonError, match="401"):
            PersonaMemory(url)
        with (
            closing(chromadb.HttpClient(url, headers=token, settings=quiet)) as client,
            PersonaMemory(client, collection="guarded") as memory,
        ):
            memory.observe("I keep bees.", user_id="ana")
            assert texts(memory) == ["I keep bees."]
            guard.token = "Bearer revoked"
            with pytest.raises(LemonError, match="wrong token"):
                memory.observe("I play the oboe.", user_id="ana")


def test_no_log_holds_a_facts_text(anywhere, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    agent = create_agent(
        ScriptedModel(), middleware=[PersonaMemoryMiddleware(anywhere, user_id="ana")]
    )
    agent.invoke({"messages": "I live in Ouagadougou."})
    assert texts(anywhere) == ["I live in Ouagadougou."]
    agent.invoke({"messages": "I live in Ouagadougou. " * 5_000})
    anywhere.close()
    agent.invoke({"messages": "I have left Ouagadougou."})
    assert "the limit is" in caplog.text and "closed" in caplog.text
    assert "Ouagadougou" not in caplog.text + "".join(capfd.readouterr())
