from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemon_agent import Settings
from lemon_agent.core.messages import Message
from lemon_agent.steps import build_steps
from lemon_agent.write import spans, windows
from lemon_agent.write.expiry import expiry

WEDNESDAY = datetime(2026, 3, 11, tzinfo=UTC)
PIECES = [
    "I live in Graz",
    "my son ",
    "hes 6",
    "我住苏州",
    "\n- ",
    ": ",
    ". ",
    "```",
    "> ",
    "😀",
    "\u200b",
    "forget that",
]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=30))
def test_runs_are_in_order_and_never_overlap(chances):
    runs = list(spans.likeliest(*np.array(chances).T, np.arange(len(chances)) % 3 == 0))
    places = [place for run in runs for place in run]
    assert all(runs)
    assert places == sorted(set(places))


@pytest.mark.parametrize(
    ("own", "is_read"), [("I hope this helps!", False), ("I grew up in Lisbon.", True)]
)
def test_a_long_reply_is_read_only_where_the_bot_speaks_of_itself(own, is_read):
    reply = Message("bot", "Whisk the eggs with the sugar until pale. " * 40 + own)
    assert any(own in window.text for window in windows.windows(reply)) == is_read


def test_a_doubtful_negation_stays_on_its_fact():
    inside, begins = np.array([0.1, 0.45, 0.45, 0.9, 0.9]), np.array([0.5, 0.95, 0.01, 0.01, 0.01])
    assert list(spans.likeliest(inside, begins, np.zeros(5, bool))) == [range(1, 5)]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=8).map("".join))
def test_a_fact_is_the_very_words_at_its_span(text):
    reading = build_steps(Settings()).reader.read(Message("user", text), [])
    assert all(s.text and s.text == text[slice(*s.span)] for s in reading.statements)


@pytest.mark.parametrize(
    ("text", "days_ahead"),
    [
        ("interview tomorrow", 1),
        ("exam on Friday", 2),
        ("in Rome next week", 11),
        ("away for two weeks", 14),
        ("flying out on the 20th", 9),
        ("surgery on May 11", 61),
        ("后天面试", 2),
        ("下周五答辩", 9),
        ("5月11号做手术", 61),
        ("出差两个月", 62),
    ],
)
def test_a_plan_expires_three_days_after_its_date(text, days_ahead):
    assert expiry(text, "plans", WEDNESDAY) == WEDNESDAY + timedelta(days_ahead + 3)


def test_without_a_date_the_topic_decides():
    assert expiry("caught a cold today", "health", WEDNESDAY) == WEDNESDAY + timedelta(14)
    assert expiry("my aunt is visiting", "family", WEDNESDAY) == WEDNESDAY + timedelta(30)


@given(
    st.lists(st.sampled_from([*"0139-月号十三两半个周日下 ", "may ", "in ", "2026-"])).map("".join)
)
def test_any_words_give_an_expiry_in_the_future(text):
    assert expiry(text, "plans", WEDNESDAY) > WEDNESDAY
