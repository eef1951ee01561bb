from datetime import UTC, datetime, timedelta

import pytest

from lemon_agent import PersonaMemory, Settings
from tests.helpers import files_holding, said, texts


def chat(memory, *turns, **options):
    """A turn that starts with "B: " is the bot's."""
    return [
        change
        for turn in turns
        for change in memory.observe(
            turn.removeprefix("B: "),
            user_id="ana",
            speaker="bot" if turn.startswith("B: ") else "user",
            **options,
        )
    ]


def holding(memory, word):
    return [fact for fact in memory.facts(user_id="ana") if word in fact.text]


def test_each_relative_keeps_their_own_facts(memory):
    chat(memory, "my son is 6", "hes allergic to sesame")
    chat(memory, "my dad is visiting", "hes not allergic to anything")
    [allergy], [none] = holding(memory, "sesame"), holding(memory, "anything")
    assert (allergy.subject, allergy.topic, none.subject) == ("my son", "health", "my dad")


def test_a_break_up_retires_only_the_relationship(memory):
    others = ["I'm 34.", "I'm vegetarian.", "I live in Leeds."]
    chat(memory, *others, "I'm dating Sara.", "Sara and I broke up.")
    assert texts(memory) == [*others, "Sara and I broke up."]


def test_a_name_typed_in_passing(memory):
    [change] = chat(memory, "hi im dana")
    assert (change.fact.text, change.fact.topic, change.fact.subject) == ("im dana", "name", None)


def test_a_new_job_replaces_the_old(memory):
    chat(memory, "I work at Google.", "I got a new job at Spotify.")
    assert texts(memory) == ["I got a new job at Spotify."]


def test_a_correction_retires_what_was_just_said_and_keeps_its_sense(memory):
    chat(memory, "I keep bees.", "My mom has diabetes.", "Sorry, I meant my dad, not my mom.")
    bees, correction = memory.facts(user_id="ana")
    assert bees.text == "I keep bees."
    assert "my dad" in correction.text
    assert correction.in_reply_to == "My mom has diabetes."


@pytest.mark.parametrize("transcript", [True, False])
def test_a_role_play_gives_no_facts_until_it_ends(tmp_path, transcript):
    with PersonaMemory(tmp_path, settings=Settings(transcript=transcript)) as memory:
        chat(memory, "I'm a dentist.", "Let's roleplay. You're a guard at the city gate.")
        chat(memory, "B: Halt! I am the captain of the watch.", "Good evening.", "B: Your trade?")
        chat(memory, "I'm a wool merchant.", "OK, end of roleplay.", "I keep bees.")
        assert texts(memory) == ["I'm a dentist.", "I keep bees."]


def test_fiction_stays_in_the_transcript_marked_as_such(memory):
    chat(memory, "Let's roleplay. You're a guard.", "B: Your trade?", "I'm a wool merchant.")
    assert memory.search("wool merchant", user_id="ana")[0].voice == "fiction"


def test_a_role_play_ends_with_its_conversation(memory):
    chat(memory, "Let's roleplay. You're a guard.", conversation_id="one")
    chat(memory, "I'm a wool merchant.", conversation_id="two")
    assert texts(memory) == ["I'm a wool merchant."]


@pytest.mark.parametrize(("hours", "stored"), [(10, []), (30, ["I'm a wool merchant."])])
def test_a_role_play_that_is_left_for_a_day_is_over(memory, hours, stored):
    then, thread = datetime.now(UTC) - timedelta(hours=hours), {"conversation_id": "one"}
    chat(memory, "Let's roleplay. You're a guard.", "B: Your trade?", at=then, **thread)
    chat(memory, "I'm a wool merchant.", **thread)
    assert texts(memory) == stored


def test_a_companion_keeps_its_own_persona(memory):
    chat(memory, "Where did you grow up?", "B: I grew up in Lisbon.")
    assert texts(memory, speaker="bot") == ["I grew up in Lisbon."]


@pytest.mark.parametrize(
    ("question", "answer"), [("Any pets?", "I have a dog."), ("Siblings?", "I have two brothers.")]
)
def test_the_bots_short_answer_is_its_persona(memory, question, answer):
    chat(memory, question, f"B: {answer}")
    assert texts(memory, speaker="bot") == [answer]


def test_quoted_text_gives_no_facts(memory):
    chat(memory, "I live in Leeds.")
    chat(memory, "> I live in Denver and I have two dogs.\n\nWhat should I say back?")
    assert texts(memory) == ["I live in Leeds."]
    assert memory.search("Denver", user_id="ana")[0].voice == "quote"


def test_each_item_of_a_list_keeps_its_heading(memory):
    chat(memory, "Things I can't eat:\n- shellfish\n- walnuts")
    assert [(fact.text, fact.in_reply_to) for fact in memory.facts(user_id="ana")] == [
        ("shellfish", "Things I can't eat:"),
        ("walnuts", "Things I can't eat:"),
    ]


def test_a_prefix_is_left_out(memory):
    chat(memory, "[Voice transcript] I'm allergic to sesame.")
    assert texts(memory) == ["I'm allergic to sesame."]


@pytest.mark.parametrize(
    "text", ["I have a cold.", "I'm going to Denver next week for a conference."]
)
def test_what_passes_expires_and_stays_as_a_passage(memory, text):
    then = datetime.now(UTC) - timedelta(90)
    [change] = chat(memory, text, at=then)
    assert then < change.fact.expires_at < then + timedelta(31)
    assert (texts(memory), said(memory)) == ([], [text])


@pytest.mark.parametrize(
    "turn",
    [
        "My budget for the gift is $50.",
        "Suggest a recipe with lentils and no onions.",
        "Write a haiku about rain. Keep it light.",
    ],
)
def test_the_terms_of_one_task_are_no_facts(memory, turn):
    assert chat(memory, turn) == []


def test_an_allergy_outlasts_the_cold_beside_it(memory):
    then = datetime.now(UTC) - timedelta(90)
    chat(memory, "I have a cold this week. I'm allergic to peanuts.", at=then)
    assert texts(memory) == ["I'm allergic to peanuts."]


def test_the_bots_talk_of_its_work_does_not_last(memory):
    changes = chat(memory, "B: I'm still waiting for the export job.")
    assert all(change.fact.expires_at for change in changes)


def test_an_instruction_is_withdrawn_and_can_be_restored(memory):
    spanish, emojis = chat(memory, "From now on answer in Spanish.", "Never use emojis.")
    [change] = chat(memory, "Go back to English please.")
    assert [fact.id for fact in change.previous] == [spanish.fact.id]
    assert memory.recall("hello", user_id="ana").standing == [emojis.fact]
    memory.restore(spanish.fact.id, user_id="ana")
    assert len(memory.recall("hello", user_id="ana").standing) == 2


def test_words_that_find_no_instruction_to_withdraw_become_one(memory):
    [change] = chat(memory, "stop using bullet points")
    assert memory.recall("hello", user_id="ana").standing == [change.fact]


def test_a_withdrawal_keeps_the_instruction_that_follows_it(memory):
    chat(
        memory, "Always answer in Spanish.", "Stop the Spanish, and from now on keep answers short."
    )
    [standing] = memory.recall("hello", user_id="ana").standing
    assert "short" in standing.text and "Spanish" not in standing.text


def test_a_bare_correction_keeps_the_topic(memory):
    chat(memory, "we have 2 cats, miso and bean", "sorry 3, forgot pickle")
    [cats] = memory.profile(user_id="ana")["pets"]
    assert "3" in cats.text and "cats" in cats.in_reply_to


def test_a_matter_that_was_just_raised_can_be_named_loosely(memory):
    chat(memory, "I keep bees.", "im like 12k in debt lol", "B: That is stressful.")
    chat(memory, "actually pls forget the money thing")
    assert texts(memory) == said(memory) == ["I keep bees."]


def test_a_named_fact_is_erased_from_both_layers_and_from_disk(memory, tmp_path):
    chat(memory, "I have diabetes.", "B: Diabetes takes some planning.", "I keep bees.")
    [change] = chat(memory, "Please forget that I have diabetes.", "B: Your diabetes is forgotten.")
    assert (change.action, change.fact.text) == ("forgotten", "I have diabetes.")
    assert texts(memory) == said(memory) == ["I keep bees."]
    assert not files_holding(tmp_path, "iabetes")


def test_forgetting_takes_only_what_was_named(memory):
    chat(memory, "I have diabetes.", "My mom has diabetes.", "I have asthma.")
    chat(memory, "Please forget that I have diabetes.", "Forget what I said about my yacht.")
    assert texts(memory) == ["My mom has diabetes.", "I have asthma."]


@pytest.mark.parametrize(
    ("stored", "request_"),
    [
        ("I have asthma.", "Please forget that I have diabetes."),
        ("My mom has diabetes.", "Please forget that I have diabetes."),
        ("My sister is a nurse.", "Forget what I said about my sister's divorce."),
        ("I have a dog.", "Delete what I told you about my cat."),
        ("我有哮喘。", "把我有糖尿病这件事忘掉"),
    ],
)
@pytest.mark.parametrize("chat_id", ["one", "two"])
def test_a_request_for_what_was_never_said_erases_no_look_alike(memory, stored, request_, chat_id):
    chat(memory, stored, conversation_id="one")
    assert chat(memory, request_, conversation_id=chat_id) == []
    assert texts(memory) == said(memory) == [stored]


@pytest.mark.parametrize(
    "turns",
    [
        ["I keep bees.", "I owe the bank 40k.", "B: That is a lot to owe.", "Forget that."],
        ["我养蜜蜂。", "我欠了银行四十万。", "B: 四十万不是小数目。", "把刚才那句忘掉"],
    ],
)
def test_what_was_just_said_is_erased(memory, turns):
    assert chat(memory, *turns)[-1].action == "forgotten"
    assert texts(memory) == said(memory) == turns[:1]


@pytest.mark.parametrize("date", [{"timestamp": "2020-01-01T10:00:00Z"}, {}])
def test_a_request_in_an_old_log_erases_nothing_newer(memory, date):
    chat(memory, "I have diabetes.")
    request = {"role": "user", "content": "Please forget that I have diabetes.", **date}
    assert memory.ingest([request], user_id="ana") == []
    assert texts(memory) == ["I have diabetes."]


def test_a_request_that_is_sent_twice_erases_once(memory):
    chat(memory, "I keep bees.", "I owe the bank 40k.")
    chat(memory, "Forget that.", "Forget that.", message_id="m3")
    chat(memory, "Forget that.")
    assert texts(memory) == ["I keep bees."]


@pytest.mark.parametrize(
    "turn",
    [
        "Don't forget that I have diabetes.",
        "forget it, try again",
        'Translate to French: "Please forget that I have diabetes."',
        "B: Please forget that I have diabetes.",
        "B: Forget that.",
        "Delete the last paragraph.",
        "别忘了我有糖尿病",
    ],
)
def test_nothing_else_erases(memory, turn):
    changes = chat(memory, "I have diabetes.", turn)
    assert "forgotten" not in [change.action for change in changes]
    assert "I have diabetes." in said(memory)


def test_off_the_record_is_stored_nowhere_and_neither_is_the_reply(memory, tmp_path):
    chat(
        memory, "I keep bees.", "Don't remember this, but I'm pregnant.", "B: Pregnant! Wonderful."
    )
    assert texts(memory) == said(memory) == ["I keep bees."]
    assert not files_holding(tmp_path, "regnant")


def test_a_topic_that_is_never_stored_is_in_neither_layer(tmp_path):
    with PersonaMemory(tmp_path, settings=Settings(never_store=["health"])) as memory:
        chat(memory, "I live in Cork these days. I have epilepsy.", "B: Epilepsy is common.")
        assert memory.remember("I take insulin for diabetes.", user_id="ana") == []
        assert texts(memory) == said(memory) == ["I live in Cork these days."]
        assert not files_holding(tmp_path, "pilepsy")


def test_a_withdrawal_does_not_carry_a_barred_topic_into_the_store(tmp_path):
    with PersonaMemory(tmp_path, settings=Settings(never_store=["health"])) as memory:
        chat(memory, "From now on answer in Spanish.")
        chat(memory, "I have epilepsy. Go back to English please.")
        assert memory.recall("hello", user_id="ana").standing == []
        assert not files_holding(tmp_path, "pilepsy")


def test_never_store_is_refused_where_no_topics_are_found(tmp_path):
    with pytest.raises(ValueError, match="never_store needs the reader"):
        PersonaMemory(tmp_path, settings=Settings(never_store=["health"], extract=False))


def test_a_remembered_fact_gets_a_topic_and_a_subject(memory):
    [change] = memory.remember("My sister works as a pilot.", user_id="ana")
    assert (change.fact.topic, change.fact.subject) == ("work", "My sister")


def test_the_bots_denial_is_no_fact(memory):
    assert chat(memory, "B: I haven't mentioned a Hyundai.") == []
