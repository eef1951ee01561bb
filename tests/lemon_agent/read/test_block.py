from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from lemon_agent import Passage, Recall, ScoredFact
from lemon_agent.core.rows import FactRow
from lemon_agent.core.shelf import Shelf
from lemon_agent.read import profile
from lemon_agent.read.pool import Scope

MARCH = datetime(2026, 3, 2, tzinfo=UTC)


def said(kind, text, day=0, **fields):
    origin = {"user_id": "ana", "speaker": "user", "agent_id": "a", "message_id": f"m{day}"}
    defaults = {"id": f"{kind.__name__} {text}", "said_at": MARCH + timedelta(day), "score": 0.9}
    return kind(text=text, **origin | defaults | fields)


def fact(text, day=0, **fields):
    return said(ScoredFact, text, day, **fields)


def passage(text, day=0, **fields):
    return said(Passage, text, day, **fields)


def lines(recall):
    return [line for line in recall.prompt().splitlines() if line.endswith('"')]


def test_a_sentence_takes_the_place_of_its_facts_and_keeps_whom_they_are_about():
    recall = Recall(
        user=[fact("she is a vet", subject="Mira"), fact("she lives in Hull", subject="Mira")],
        passages=[passage("Oh she is a vet and she lives in Hull.")],
    )
    assert lines(recall) == [
        'The user said on 2026-03-02, about "Mira": "Oh she is a vet and she lives in Hull."'
    ]


def test_a_fact_is_widened_for_a_short_ending_and_not_for_a_short_opening():
    for sentence, shown in (
        ("I love opera, not.", "I love opera, not."),
        ("Ha! I love opera.", "I love opera"),
    ):
        [line] = lines(Recall([fact("I love opera")], excerpts=[passage(sentence)]))
        assert line.endswith(f'"{shown}"')


def test_a_short_answer_is_not_lost_in_another_message_that_holds_the_word():
    answer = fact("Leeds", in_reply_to="Where were you born?", score=0.6)
    assert len(lines(Recall([answer], passages=[passage("Leeds won again.", 1)]))) == 2


def test_an_old_statement_is_marked_and_comes_before_the_later_one():
    old = passage("I live in Leeds.", outdated=True)
    assert lines(Recall(passages=[old], updates=[fact("I moved to Porto.", 30)])) == [
        'The user said on 2026-03-02, now outdated: "I live in Leeds."',
        'The user said on 2026-04-01: "I moved to Porto."',
    ]


def test_words_that_are_not_the_users_own_are_marked():
    quotes = [
        passage("I am a pirate.", voice="fiction"),
        passage("I have moved.", 1, voice="quote"),
        passage("I keep bees.", 2, name="Bo", dated=False),
    ]
    assert lines(Recall(passages=quotes)) == [
        '"Bo" said at some time: "I keep bees."',
        'The user said on 2026-03-02, in a story: "I am a pirate."',
        'The user said on 2026-03-03, quoting someone else: "I have moved."',
    ]


def test_an_excerpt_is_shown_only_in_place_of_a_hit_and_if_it_fits():
    whole = passage("Try Anki. It is free. " + "Really. " * 20)
    recall = Recall(passages=[passage("Try Anki.")], excerpts=[whole])
    assert "It is free" in recall.prompt()
    assert lines(replace(recall, budget=200)) == ['The user said on 2026-03-02: "Try Anki."']
    assert replace(recall, passages=[]).prompt() == ""


TEXTS = st.lists(st.text('ab <>/"\n\u2028memory', min_size=1, max_size=40), max_size=6)


@given(TEXTS, TEXTS, TEXTS, st.integers(0, 600))
def test_a_block_keeps_to_its_budget_its_frame_and_one_line_for_a_thing(a, b, c, budget):
    recall = Recall(
        user=[fact(text, n % 2) for n, text in enumerate(a)],
        passages=[passage(text, n % 2, in_reply_to=text[:3]) for n, text in enumerate(b)],
        profile=[fact(text) for text in c],
        excerpts=[passage(" ".join(a + b))],
        budget=budget,
    )
    block = recall.prompt()
    assert len(block) <= budget
    assert block.count("<") == block.count(">") == (2 if block else 0)
    assert len(set(block.splitlines())) == len(block.splitlines())


def test_the_profile_is_a_few_lines_of_what_always_matters():
    facts = [
        fact("My name is Ana", topic="name"),
        fact("I live in Porto", topic="home"),
        fact("he is allergic to eggs", topic="health", subject="my son"),
        fact("she lives in Hull", topic="home", subject="my aunt"),
        fact("I have a cold", topic="health", expires_at=MARCH + timedelta(7)),
        *(fact(f"I like film number {n}", n, topic="likes") for n in range(200)),
        *(fact(f"I have a cousin number {n}", n, topic="family") for n in range(200)),
    ]
    shelf = Shelf(map(FactRow, facts))
    essentials = profile.essentials(shelf, Scope())
    assert [f.text for f in essentials[:3]] == [facts[n].text for n in (2, 0, 1)]
    assert {f.topic for f in essentials[3:]} == {"family"}
    assert len(Recall(profile=essentials).prompt()) < 400

    everything = profile.overview(shelf, essentials, MARCH + timedelta(300), Scope(), 3_000)
    block = Recall(profile=everything).prompt()
    assert 2_700 < len(block) <= 3_000
    assert ("Hull" in block, "film number 199" in block, "a cold" in block) == (True, True, False)
