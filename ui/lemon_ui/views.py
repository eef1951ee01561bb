"""Turns a visit into HTML. Jinja escapes every value, so users' text stays text."""

import re
from urllib.parse import urlsplit

import jinja2

from lemon_ui.bot import Bot
from lemon_ui.conversation import Conversation
from lemon_ui.stories import LONG_TIME_NO_SEE, STORIES
from lemon_ui.visit import Speaker, Visit

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lemon_ui"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["chinese"] = lambda text: re.search("[\u4e00-\u9fff]", text)


def header(bot: Bot) -> str:
    name = bot.spec or "the local model"
    if "://" in name:
        name = f"the model at {urlsplit(name).hostname}"  # the rest may hold a password
    return _render("header.html", bot=bot, model_name=name)


def chat(bot: Bot, conversation: Conversation) -> str:
    return _render(
        "chat.html",
        conversation=conversation,
        english_only=bot.speaks_only_english,
        stories=STORIES,
        long_time_no_see=LONG_TIME_NO_SEE,
    )


def panel(visit: Visit, speaker: Speaker) -> str:
    facts, tab = visit.facts(speaker), visit.tab
    return _render(
        "panel.html",
        speaker=speaker,
        persona=visit.visitor.persona if speaker == "bot" else [],
        paper_rules=visit.visitor.paper_rules,
        total=len(facts),
        facts=[(fact, visit.history(fact)) for fact in facts[: tab.facts_shown]],
        actions={change.fact.id: change.action for change in tab.last_changes},
        scores={fact.id: fact.score for fact in (*tab.last_recall.user, *tab.last_recall.bot)},
    )


def _render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
