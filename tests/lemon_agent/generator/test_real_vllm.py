"""Runs when LEMON_VLLM_URL names a vLLM server, in float32, with lemon-135m exported."""

import asyncio
import os

import pytest
from langchain_core.messages import HumanMessage

from eval_lab.datasets import labelled
from lemon_agent.generator import load_generator
from lemon_agent.generator.prompt import PERSONAS
from tests.helpers import lemon

URL = os.environ.get("LEMON_VLLM_URL")
pytestmark = pytest.mark.skipif(not URL, reason="LEMON_VLLM_URL is not set")


def test_greedy_replies_match_the_local_ones():
    chats = [
        [HumanMessage(p.question, additional_kwargs={PERSONAS: {"bot": p.bot, "user": p.user}})]
        for p in labelled.read(labelled.Probe, split="valid")[:16]
    ]
    local = load_generator("lemon-135m")
    served = asyncio.run(load_generator(URL).abatch(chats))
    assert [reply.text for reply in served] == [local.invoke(chat).text for chat in chats]


def test_a_seed_repeats_a_sample():
    sampling = load_generator(URL).bind(temperature=1.5, max_tokens=12)
    first, again, other = (sampling.invoke("Hello!", seed=seed).text for seed in (1, 1, 2))
    assert first == again != other


def test_lemon_chat_runs_on_it(tmp_path):
    said = "I work as a nurse.\n/new\nWhat is my job?\n"
    done = lemon("chat", "--url", URL, "--memory", tmp_path, stdin=said)
    assert done.returncode == 0, done.stderr
    assert "nurse" in [line for line in done.stdout.splitlines() if line.startswith("bot> ")][-1]
