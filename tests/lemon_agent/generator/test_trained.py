"""The shipped generator, in this process."""

import json
import shutil

import pytest
from langchain.agents import create_agent

from lemon_agent import LemonError, PersonaMemory
from lemon_agent.generator import load_generator
from lemon_agent.generator.saved import SHIPPED
from lemon_agent.langchain import PersonaMemoryMiddleware


def test_it_keeps_the_two_personas_apart(tmp_path):
    with PersonaMemory(tmp_path, bot_persona=["I am a pilot."]) as memory:
        memory.observe("I work as a nurse.", user_id="ana")
        middleware = PersonaMemoryMiddleware(memory, user_id="ana")
        agent = create_agent(load_generator("lemon-135m"), middleware=[middleware])
        mine, theirs = (
            agent.invoke({"messages": question})["messages"]
            for question in ("What is my job?", "What is your job?")
        )
    assert mine[-1].text.startswith("You") and "nurse" in mine[-1].text
    assert theirs[-1].text.startswith("I") and "pilot" in theirs[-1].text
    assert not mine[0].additional_kwargs  # the facts went with the request alone


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("generator.json", "{", "generator.json"),
        ("generator.json", {"format": 2}, "newer release"),
        ("roles.tensors", "", "cannot download or load"),
    ],
)
def test_a_damaged_folder_names_its_fault(tmp_path, file, content, cause):
    path = shutil.copytree(SHIPPED / "lemon-135m", tmp_path / "copy") / file
    if isinstance(content, dict):
        content = json.dumps(json.loads(path.read_text()) | content)
    path.write_text(content)
    with pytest.raises(LemonError, match=cause):
        load_generator(path.parent)
