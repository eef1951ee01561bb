import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lemon_agent import Passage, PersonaMemory, Settings
from lemon_agent.core.rows import PassageRow
from lemon_agent.core.shelf import Shelf
from lemon_agent.models.encoder import Graph
from lemon_agent.models.weights import SHIPPED, load_parts
from lemon_agent.read.pool import Pool, Scope
from lemon_agent.read.speakers import Person, in_first_person
from lemon_agent.store.cache import Ledgers

JANUARY = datetime(2026, 1, 5, 12, tzinfo=UTC)
TIPS = (
    "Sleeping badly is common, and there is a lot that you can try before seeing anyone about it. "
    "Keep the room cool and dark, and get up at the same time every day, weekends included.\n"
    "1. Stop drinking coffee after noon.\n2. Put your phone in another room.\n"
    "3. For background noise, the Drizzlewick app plays rain sounds all night.\n"
    "4. If you lie awake for long, get up and read."
)
EXCHANGES = [
    (0, "I live in Leeds.", "Good to know."),
    (3, "Any tips for sleeping better?", TIPS),
    (20, "Help me plan a bathroom renovation.", "Start with the tiles."),
    (60, "Help me plan a garden renovation.", "Start with the hedge."),
    (70, "I'm allergic to peanuts. I work as a welder.", "Noted. Who fixed your boiler?"),
    (70, "Mr Okonkwo.", "He sounds handy."),
    (90, "I moved to Porto.", "Enjoy it!"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    log = [
        {"role": role, "content": text, "at": JANUARY + timedelta(day)}
        for day, *texts in EXCHANGES
        for role, text in zip(("user", "assistant"), texts, strict=True)
    ]
    with PersonaMemory(path := tmp_path_factory.mktemp("conversations")) as memory:
        memory.ingest(log, user_id="ana")
        yield path


def recall(folder, context, settings=None, day=100, **options):
    with PersonaMemory(folder, settings=settings or Settings()) as memory:
        return memory.recall(context, user_id="ana", at=JANUARY + timedelta(day), **options)


@pytest.mark.parametrize("settings", [Settings(), Settings(lexical=False), Settings(rerank=False)])
def test_what_the_assistant_said_deep_in_a_reply_is_recalled(folder, settings):
    found = recall(folder, "Which app with rain sounds did you recommend?", settings)
    assert "Drizzlewick" in found.passages[0].text
    assert found.prompt().count("Drizzlewick") == 1


@pytest.mark.parametrize(
    ("question", "day", "wanted"),
    [
        ("Which renovation did I ask about in January?", 100, "bathroom"),
        ("Which renovation did I ask about last month?", 100, "garden"),
        ("What did we talk about last week?", 27, "bathroom"),
        ("我们上周聊了什么？", 67, "garden"),
    ],
)
def test_a_time_in_the_question_is_favoured(folder, question, day, wanted):
    assert wanted in next(
        p.text for p in recall(folder, question, day=day).passages if "Help" in p.text
    )


def test_a_bare_answer_comes_with_its_question(folder):
    with PersonaMemory(folder) as memory:
        [found] = memory.search("Okonkwo", user_id="ana", k=1)
    assert (found.text, found.in_reply_to[-22:]) == ("Mr Okonkwo.", "Who fixed your boiler?")
    assert "Okonkwo" in recall(folder, "Who repaired my boiler?").prompt()


def test_another_agents_question_stays_its_own(folder):
    with PersonaMemory(folder, agent_id="other") as memory:
        [found] = memory.search("Okonkwo", user_id="ana", k=1)
    assert (found.text, found.in_reply_to) == ("Mr Okonkwo.", None)


@pytest.mark.parametrize("context", ["?", "上" * 5_000, ["a", "", "on 31.02.2024"]])
def test_any_context_gives_scores_in_range(folder, context):
    found = recall(folder, context, min_score=0)
    assert found.user
    assert all(0 <= said.score <= 1 for said in (*found.user, *found.passages))
    assert recall(folder, context, k=0).runners_up == []


def test_an_earlier_question_in_nearly_the_same_words_does_not_hide_the_answer(memory):
    memory.observe("What is your favourite drink?", user_id="ana", speaker="bot")
    memory.observe("I love old trains.", user_id="ana")
    memory.observe("Oh, and my favourite drink is cider.", user_id="ana")
    found = memory.recall("What is my favourite drink?", user_id="ana")
    assert any("cider" in fact.text for fact in found.user)


def test_an_outdated_passage_brings_the_fact_that_replaced_it(folder):
    found = recall(folder, "When was I living in Leeds?")
    assert 'now outdated: "I live in Leeds."' in found.prompt()
    assert [fact.text for fact in found.updates] == ["I moved to Porto."]


def test_a_broad_question_gets_every_fact_and_a_task_gets_none(folder):
    for question in ("so what do you actually know about me", "你对我有哪些了解"):
        block = recall(folder, question).prompt()
        assert all(block.count(word) == 1 for word in ("peanuts", "welder", "Porto"))
    task = recall(folder, "Write a Python function that reverses a linked list.")
    assert (task.user, task.passages) == ([], [])
    assert "peanuts" in task.prompt()


def test_a_personal_request_gets_what_it_does_not_name_and_a_task_does_not(folder):
    personal = "I have a free weekend. What should I get on with at home?"
    block = recall(folder, personal).prompt()
    assert all(word in block for word in ("bathroom", "garden", "Porto"))
    assert recall(folder, personal, min_score=1).runners_up == []
    task = recall(folder, "Explain how a hash table handles collisions.")
    assert (task.runners_up, task.excerpts) == ([], [])


def test_a_reply_that_is_asked_about_is_shown_whole_or_as_far_as_it_fits(folder):
    question = "What was the last of those tips you gave me for sleeping?"
    block = recall(folder, question).prompt()
    assert all(words in block for words in ("Sleeping badly", "after noon", "get up and read"))
    assert 0 < len(recall(folder, question, Settings(budget=500)).prompt()) <= 500


def test_an_assistants_bare_reply_comes_with_the_request(folder):
    with PersonaMemory(folder) as memory:
        [found] = memory.search("hedge", user_id="ana", k=1)
    assert (found.text, found.in_reply_to) == (EXCHANGES[3][2], EXCHANGES[3][1])


def test_what_stands_in_the_context_is_not_shown_again(folder):
    context = [{"role": "assistant", "content": TIPS}, "Which app with rain sounds was that?"]
    assert "Drizzlewick" not in recall(folder, context).prompt()


def test_no_model_runs_while_the_ledger_is_held(folder, monkeypatch):
    run, held = Graph.__call__, []
    take, give_back = Ledgers._take, Ledgers._give_back
    monkeypatch.setattr(Ledgers, "_take", lambda *args: held.append(1) or take(*args))
    monkeypatch.setattr(Ledgers, "_give_back", lambda *args: held.clear() or give_back(*args))
    monkeypatch.setattr(Graph, "__call__", lambda *a, **k: run(*a, **k) if not held else 1 / 0)
    assert recall(folder, "What trade am I in, again?", Settings(top_k=7)).user


def test_a_matcher_without_a_ranker_still_scores_both_layers(folder, tmp_path):
    for graph in SHIPPED.glob("matcher-*.onnx"):
        shutil.copy(graph, tmp_path)
    spec = json.loads((SHIPPED / "matcher.json").read_text(encoding="utf-8"))
    del spec["ranker"], spec["scale"]
    (tmp_path / "matcher.json").write_text(json.dumps(spec))
    settings = Settings(weights=tmp_path)
    assert "welder" in recall(folder, "What's my job?", settings).user[0].text
    assert "Drizzlewick" in recall(folder, "the rain sounds app", settings).prompt()


def test_the_papers_threshold_lets_a_fitting_fact_through(folder):
    assert "welder" in recall(folder, "What's my job?", Settings.paper()).user[0].text
    assert recall(folder, "what is 17 times 23", Settings.paper()).prompt() == ""


def test_a_sketch_is_near_the_backbones_vector():
    encoder = load_parts(None)["matcher"].encoder
    texts = ["Whisk the eggs with the sugar", "Restart the database server", "这家医院周末不开门"]
    sketches, vectors = zip(
        *((encoder.sketch(t), encoder.encode(t).vector) for t in texts), strict=True
    )
    assert (np.array(sketches) @ np.array(vectors).T).argmax(axis=1).tolist() == [0, 1, 2]


def row(text, speaker="user", day=0, **fields):
    origin = {"id": text, "user_id": "ana", "agent_id": "a", "message_id": text}
    at = JANUARY + timedelta(day)
    return PassageRow(Passage(text=text, speaker=speaker, said_at=at, **origin, **fields))


@pytest.mark.parametrize(
    ("question", "read", "first"),
    [
        ("What is Tom's job?", "What is my job?", Person("bot", "Tom Reed")),
        ("What did Rosalind tell Tom Reed?", "What did I tell you?", Person("user", "rosalind")),
        ("Where does Roz live?", "Where does I live?", Person("user", "rosalind")),
        ("What does the user eat?", "What does I eat?", Person("user")),
        ("Is Tomas in Spain?", "Is Tomas in Spain?", None),
    ],
)
def test_a_speakers_name_is_read_as_i(question, read, first):
    calls = ["Hey Roz!", "Thanks, Roz.", "I flew to Spain."]
    shelves = [
        Shelf([row("Hi", name="rosalind")]),
        Shelf(row(t, "bot", name="Tom Reed") for t in calls),
    ]
    text, named = in_first_person(question, shelves)
    assert (text, named[0] if named else None) == (read, first)


METADATA = st.dictionaries(st.sampled_from("ab"), st.sampled_from([1, 2, "1", 1.5]))
TIMES = st.none() | st.integers(0, 3).map(lambda day: JANUARY + timedelta(day))


@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans(), METADATA), min_size=1),
    st.builds(Scope, METADATA, TIMES, TIMES, TIMES),
)
def test_a_scope_picks_the_same_rows_all_at_once_as_one_by_one(fields, scope):
    rows = [row("x", day=day, dated=dated, metadata=data) for day, dated, data in fields]
    pool = Pool([Shelf(rows[:2]), Shelf(rows[2:])])
    assert pool.within(scope, JANUARY).tolist() == [scope.holds(r.passage) for r in rows]


def test_the_block_quotes_one_message_in_its_own_order(memory):
    said = ["I keep bees on the roof.", "I also brew cider in the shed.", "I sing in a choir too."]
    memory.observe(" ".join(said), user_id="ana", at=JANUARY)
    found = memory.recall("Which choir do I sing in?", user_id="ana", min_score=0)
    block = replace(found, excerpts=[]).prompt()
    assert found.user[0].text in said[2]
    assert sorted(("choir", "cider", "bees"), key=block.index) == ["bees", "cider", "choir"]
