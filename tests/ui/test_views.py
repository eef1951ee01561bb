"""What needs no browser. A `Bot` loads no chat model until it is asked for a reply."""

import ast
import importlib
from contextlib import closing
from pathlib import Path

import pytest

import lemon_ui
from lemon_ui import views
from lemon_ui.bot import Bot
from lemon_ui.conversation import Conversation
from lemon_ui.visit import FACTS_PER_PAGE, Tab, Visit
from lemon_ui.visitor import Visitor


@pytest.mark.parametrize(
    ("spec", "text", "warned"),
    [
        (None, "我住在北京。", True),
        ("lemon-135m", "我住在北京。", True),
        (None, "I live in Beijing.", False),
        ("Qwen/Qwen2.5-1.5B-Instruct", "我住在北京。", False),
    ],
)
def test_an_english_only_model_says_so_under_chinese(tmp_path, spec, text, warned):
    (conversation := Conversation()).say(text)
    with closing(Bot(tmp_path, spec)) as bot:
        assert ("speaks only English" in views.chat(bot, conversation)) == warned


def test_a_long_panel_shows_older_facts_on_request(tmp_path):
    with closing(Bot(tmp_path, None)) as bot:
        visit = Visit(bot, Visitor(), Tab())
        for number in range(FACTS_PER_PAGE + 1):
            bot.memory.remember(f"I own hive {number}.", user_id=visit.visitor.user_id, pinned=True)
        panel = views.panel(visit, "user")
        assert "hive 0." not in panel and "Show older facts" in panel
        visit.submit({"more": ""})
        panel = views.panel(visit, "user")
        assert "hive 0." in panel and "Show older facts" not in panel


def test_the_demo_imports_only_the_public_api():
    sources = Path(lemon_ui.__file__).parent.glob("*.py")
    imported = [
        (node.module, name.name)
        for source in sources
        for node in ast.walk(ast.parse(source.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("lemon_agent")
        for name in node.names
    ]
    assert imported
    for module, name in imported:
        assert module in ("lemon_agent", "lemon_agent.langchain", "lemon_agent.generator")
        assert name in importlib.import_module(module).__all__
