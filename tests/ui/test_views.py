"""What needs no browser. A `Bot` loads no chat model until it is asked for a reply."""

import ast
import importlib
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import lemon_ui
from lemon_agent.generator import load_generator
from lemon_ui import views
from lemon_ui.bot import Bot
from lemon_ui.conversation import Conversation
from lemon_ui.visit import FACTS_PER_PAGE, Tab, Visit
from lemon_ui.visitor import Visitor
from tests.helpers import ScriptedModel, year
from tests.servers import KEY, Handler, lemon_serve, serving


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
    with closing(Bot(str(tmp_path), spec, timeout=30)) as bot:
        assert ("speaks only English" in views.chat(bot, conversation)) == warned


@pytest.fixture
def visit(tmp_path):
    with closing(Bot(str(tmp_path), None, timeout=30)) as bot:
        yield Visit(bot, Visitor(), Tab())


def test_a_long_panel_shows_older_facts_on_request(visit):
    for number in range(FACTS_PER_PAGE + 1):
        visit.bot.memory.remember(f"I own hive {number}.", user_id=visit.user_id, pinned=True)
    panel = views.panel(visit, "user")
    assert "hive 0." not in panel and "Show older facts" in panel
    visit.submit({"more": ""})
    panel = views.panel(visit, "user")
    assert "hive 0." in panel and "Show older facts" not in panel


def test_a_panel_says_when_a_fact_ends_and_sets_expired_ones_apart(visit):
    remember = partial(visit.bot.memory.remember, user_id=visit.user_id, at=year(2020))
    remember("I have a cold.", expires_at=year(2021))
    remember("I rent a garage.", expires_at=year(2999))
    current, expired = views.panel(visit, "user").split("Expired")
    assert "garage" in current and "until 2999-01-01" in current and "cold" not in current
    assert "cold" in expired and "ended 2021-01-01" in expired


def test_a_fact_that_is_gone_can_be_deleted_but_not_pinned(visit):
    visit.submit({"delete": "0123"})
    with pytest.raises(ValueError, match=r"^That fact is no longer in the memory\.$"):
        visit.submit({"pin": "0123"})


def talk(visit, text, model, monkeypatch):
    monkeypatch.setattr("lemon_ui.bot.load_generator", lambda _: model)
    visit.bot.wake_in_background()
    visit.tab.conversation.say(text)
    list(visit.follow_replies())


def test_the_memory_may_be_a_lemon_serve(tmp_path, monkeypatch):
    monkeypatch.setenv("LEMON_API_KEY", KEY)
    with lemon_serve(tmp_path) as url, closing(Bot(url, None, timeout=30)) as bot:
        visit, model = Visit(bot, Visitor(), Tab()), ScriptedModel()
        talk(visit, "I keep bees.", model, monkeypatch)
        assert "My name is Lemon." in model.last_prompt
        visit.submit({"query": "bees"})
        assert "I keep bees." in views.search(visit)
        assert "I keep bees." in views.panel(visit, "user")
        visit.forget_everything()
        assert bot.memory.users() == []


def test_a_lemon_serve_on_this_machine_is_not_sought_through_a_proxy(tmp_path, monkeypatch):
    class Proxy(Handler):
        def do_GET(self):
            self.answer(502, {})

    with lemon_serve(tmp_path) as url, serving(Proxy) as proxy:
        for name, value in {"LEMON_API_KEY": KEY, "http_proxy": proxy, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
        with closing(Bot(url, None, timeout=30)) as bot:
            assert bot.is_served


def test_a_local_model_that_runs_out_of_tokens_is_said_to(visit, monkeypatch):
    brief = load_generator("lemon-135m").model_copy(update={"max_new_tokens": 2})
    talk(visit, "Tell me about Rome.", brief, monkeypatch)
    assert "Cut off:</b> The model reached its limit" in views.chat(
        visit.bot, visit.tab.conversation
    )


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
