import pytest

from lemon_agent import PersonaMemory, Settings
from tests.helpers import files_holding, texts

CHATTER = [
    "thanks",
    "try again",
    "make it shorter",
    "ERROR [worker-{n}] job {n} failed: connection reset by peer",
    'Traceback (most recent call last):\n  File "app.py", line {n}, in main\nKeyError: "id"',
]


def test_fifty_turns_of_chatter_store_nothing(memory):
    for n in range(50):
        assert memory.observe(CHATTER[n % len(CHATTER)].format(n=n), user_id="ana") == []


@pytest.mark.parametrize(
    ("speaker", "text"),
    [
        ("bot", "I'd be happy to help! I'm an AI and I can't browse."),
        ("bot", "You told me you keep bees."),
        ("bot", "Always preheat the oven."),
        ("user", "Translate to French: I am a retired pilot."),
        ("user", "```\nI live in Leeds.\n```"),
        ("user", ""),
        ("user", " \n😀 ... "),
    ],
)
def test_what_is_not_persona_is_not_stored(memory, speaker, text):
    memory.observe(text, user_id="ana", speaker=speaker)
    assert texts(memory) == []


def test_a_relative_is_kept_beside_the_speaker(memory):
    said = ["I live in Leeds.", "My brother lives in Ghent."]
    for text in said:
        memory.observe(text, user_id="ana")
    assert texts(memory) == said


def test_a_dependent_clause_stays_with_its_subject(memory):
    memory.observe("I have a dog, her name is Ziggy", user_id="ana")
    assert texts(memory) == ["I have a dog, her name is Ziggy"]


def test_a_password_is_nowhere_on_disk(memory, tmp_path):
    memory.observe("I'm a vet, and my wifi password is tr0ub4dor&3", user_id="ana")
    assert texts(memory) == ["I'm a vet"]
    memory.close()
    assert files_holding(tmp_path, "I'm a vet")
    assert not files_holding(tmp_path, "tr0ub4dor")


def test_a_long_message_is_read_to_its_last_line(memory):
    report = "".join(f"Section {n} of the report lists the quarterly totals.\n" for n in range(390))
    assert len(report) > 20_000
    memory.observe(report + "I am allergic to peanuts.", user_id="ana")
    assert texts(memory) == ["I am allergic to peanuts."]


def test_chinese_stays_as_it_was_said(memory):
    memory.observe("我住在苏州，养了两只猫", user_id="ana")
    assert "，".join(texts(memory)) == "我住在苏州，养了两只猫"


def test_a_bare_answer_keeps_its_question(memory):
    memory.observe("A nurse.", user_id="ana", in_reply_to="Nice! What do you do for work?")
    [fact] = memory.recall("what's my job?", user_id="ana").user
    assert (fact.text, fact.in_reply_to) == ("A nurse.", "What do you do for work?")


def test_a_full_answer_does_not(memory):
    [change] = memory.observe("I work as a nurse.", user_id="ana", in_reply_to="What do you do?")
    assert change.fact.in_reply_to is None


def test_without_the_extractor_every_message_is_stored_whole(tmp_path):
    with PersonaMemory(tmp_path, settings=Settings(extract=False)) as memory:
        memory.observe("Thanks, try again!", user_id="ana")
        assert texts(memory) == ["Thanks, try again!"]


def test_a_bot_with_nothing_to_tell_stores_nothing(memory):
    assert not memory.observe("I haven't mentioned a sister.", user_id="ana", speaker="bot")
