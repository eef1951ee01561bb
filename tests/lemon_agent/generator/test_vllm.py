"""The client, against a stand-in that replays what a real vLLM 0.16 server sent."""

import asyncio
import base64
import io
import json
import threading
from pathlib import Path

import pytest
import torch
from langchain.agents import create_agent

from eval_lab.training import generator_data
from eval_lab.training.config import GeneratorConfig
from lemon_agent import LemonError, PersonaMemory
from lemon_agent.generator import load_generator
from lemon_agent.generator.saved import Saved
from lemon_agent.langchain import PersonaMemoryMiddleware
from tests.servers import Handler, serving

RECORDED = json.loads((Path(__file__).parent / "vllm_recording.json").read_text("utf-8"))
REPLY = "You work as a nurse."


class Replay(Handler):
    """Lists `served`, and answers completions with the recordings in `script`, in turn."""

    served = Saved.find("lemon-135m").served_name
    script, requests, released = [], [], threading.Event()

    def do_GET(self):
        listing = json.loads(RECORDED["models"]["body"])
        listing["data"][0]["id"] = self.served
        self.replay({**RECORDED["models"], "body": json.dumps(listing)})

    def do_POST(self):
        self.requests.append(json.loads(self.received()))
        step = self.script.pop(0) if self.script else "reply"
        if step == "hang":
            self.released.wait(30)
        elif step == "cut short":
            first_event = RECORDED["reply"]["body"].split("\n\n")[0]
            self.replay({**RECORDED["reply"], "body": first_event + "\n\n"})
        elif step != "drop":
            self.replay(RECORDED[step])

    def replay(self, response):
        self.send(response["status"], response["type"], response["body"].encode())


@pytest.fixture(scope="module")
def model():
    with serving(Replay) as url:
        yield load_generator(f"{url}/v1")
        Replay.released.set()


@pytest.fixture(params=["sync", "async"])
def pieces(request, model):
    async def gathered(**options):
        return [chunk.text async for chunk in model.astream("What is my job?", **options)]

    def stream(*script, **options):
        Replay.script[:], Replay.requests[:] = script, []
        if request.param == "async":
            return asyncio.run(gathered(**options))
        return [chunk.text for chunk in model.stream("What is my job?", **options)]

    return stream


def test_a_reply_streams_and_options_reach_the_server(pieces):
    streamed = pieces(seed=7, temperature=0.5)
    assert "".join(streamed) == REPLY and len(streamed) > 3
    [sent] = Replay.requests
    assert (sent["seed"], sent["temperature"], sent["max_tokens"]) == (7, 0.5, 128)
    assert "".join(pieces(stop=["s a n"])) == "You work a"


@pytest.mark.parametrize("reason", ["stop", "length"])
def test_a_reply_ends_as_the_server_says(model, monkeypatch, reason):
    body = RECORDED["reply"]["body"].replace('reason":"stop"', f'reason":"{reason}"')
    monkeypatch.setitem(RECORDED["reply"], "body", body)
    Replay.script.clear()
    for reply in (model.invoke("Hi"), asyncio.run(model.ainvoke("Hi"))):
        assert reply.response_metadata["finish_reason"] == reason


@pytest.mark.parametrize(
    ("script", "cause", "tries"),
    [
        (["too long"], "context length", 1),
        (["unknown model"], "does not exist", 1),
        (["engine died"], "EngineCore", 1),
        (["cut short"], "broke off", 1),
        (["drop"] * 9, "Connection error", 3),
        (["hang"] * 9, "timed out", 3),
    ],
)
def test_a_failure_is_named_after_bounded_retries(pieces, script, cause, tries):
    with pytest.raises(LemonError, match=cause):
        pieces(*script, timeout=0.5 if "hang" in script else 30)
    assert len(Replay.requests) == tries


@pytest.mark.parametrize("name", ["repetition_penalty", "presence_penalty", "frequency_penalty"])
def test_a_penalty_never_reaches_the_server(pieces, name):
    with pytest.raises(ValueError, match=name):
        pieces(**{name: 1.2})
    assert Replay.requests == []


def test_a_dropped_connection_is_tried_again(pieces):
    assert "".join(pieces("drop")) == REPLY


def test_a_server_gets_nothing_from_another_generator(model, monkeypatch):
    monkeypatch.setattr(Replay, "served", "lemon-generator-000000000000")
    with pytest.raises(LemonError, match="needs a copy"):
        load_generator(model.url)
    with pytest.raises(LemonError, match="does not serve"):
        load_generator("lemon-135m", url=model.url)


def test_training_chat_and_vllm_get_the_same_tokens_and_roles(model, tmp_path):
    exchanges = [["Hello", "Hi there!"], ["What is my job?", REPLY]]
    chat = {"bot": ["I am a pilot."], "user": ["I work as a nurse."], "exchanges": exchanges}
    (path := tmp_path / "chat.jsonl").write_text(json.dumps(chat))
    config = GeneratorConfig(data=[{"name": str(path)}], tokens=1, replies_per_example=2)
    [[trained]] = generator_data.batches(config, tmp_path, model.prompter)

    local, fed = load_generator("lemon-135m"), []
    local.network.roles.register_forward_pre_hook(lambda _, args: fed.append(args[0][0].tolist()))
    words = local.network.model.get_input_embeddings()
    words.register_forward_pre_hook(lambda _, args: fed.append(args[0][0].tolist()))
    messages = [("user", "Hello"), ("assistant", "Hi there!"), ("user", "What is my job?")]
    Replay.script.clear()
    with PersonaMemory(tmp_path / "memory", bot_persona=chat["bot"]) as memory:
        for user, back_end in {"ana": local, "bo": model}.items():
            memory.remember(chat["user"][0], user_id=user)
            middleware = PersonaMemoryMiddleware(memory, user_id=user)
            create_agent(back_end, middleware=[middleware]).invoke({"messages": messages})

    head, roles, last = fed[:3]  # the prompt's last token goes in alone, as the bot's
    ids, roles = head + last, [*roles, 0]
    assert (ids, roles) == (trained.ids[: len(ids)], trained.roles[: len(ids)])
    assert local.network.tokenizer.decode(trained.ids[len(ids) :]) == f"{REPLY}<|im_end|>"
    sent = torch.load(io.BytesIO(base64.b64decode(Replay.requests[-1]["prompt_embeds"])))
    assert torch.equal(sent, words.weight[ids] + local.network.roles.weight[roles])
