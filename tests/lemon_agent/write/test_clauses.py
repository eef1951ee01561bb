import pytest
from hypothesis import given
from hypothesis import strategies as st

from lemon_agent.write.clauses import MAX_CLAUSE_CHARS, last_question, split, tidy


@pytest.mark.parametrize(
    "clauses",
    [
        ["I see Dr. Okafor on Mondays.", "She is kind."],
        ["I ran 3.5 km at 6:30,", "then paid $1,200."],
        ["I blog at https://example.org/a.b?x=1,2&y=3.", "Have a look!"],
        ["I moved to the U.S. last year."],
        ["I read J. K. Rowling,", "e.g. on trains."],
        ["I love cats 😻", "I have three"],
        ["I ❤️ dogs"],
        ["I use `a.b(), c` daily."],
        ["Look:", "```\nname = 'Al'. x, y\n```", "I'm a vet."],
        ["I'm a teacher", "and I live in Leeds."],
        ["I'm a teacher", "and live in Leeds."],
        ["My wife and I are both nurses."],
        ["i live in leeds", "i have a dog", "can you find a park"],
        ["i think that i like the book"],
        ["我住在苏州，", "养了两只猫。", "你呢？"],
        ["我身高1.75米", "体重70公斤"],
        ["我是小学老师", "帮我出十道题"],
    ],
)
def test_splits_at_clause_borders_only(clauses):
    text = " ".join(clauses)
    assert [text[clause.start : clause.end] for clause in split(text)] == clauses


def test_an_unclosed_code_block_runs_to_the_end():
    assert [clause.is_code for clause in split("See:\n```\nI am code. So am I.")] == [False, True]


PIECES = [*" \n.,!?:，。`我猫a3😻", "Dr.", " and I ", "```", "http://x.y", "i have ", "word " * 70]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_is_lost_or_doubled(text):
    clauses = split(text)
    joined = "".join(text[clause.start : clause.end] for clause in clauses)
    assert "".join(joined.split()) == "".join(text.split())
    assert all(c.is_code or 0 < c.end - c.start <= MAX_CLAUSE_CHARS for c in clauses)


def test_tidy_drops_links_but_not_words():
    assert tidy("and also I swim,") == "I swim"
    assert tidy("Android is what I use.") == "Android is what I use."


def test_last_question_prefers_a_question_to_the_last_sentence():
    assert last_question("Nice. What do you do? Take your time.") == "What do you do?"
    assert last_question("Nice. Tell me your job.") == "Tell me your job."
    assert last_question("") == ""
