import pytest

from lemon_agent import PersonaMemory, Settings
from lemon_agent.write import secrets
from tests.helpers import texts


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("My password is correct horse battery staple", "horse"),
        ("My password for the bank is: plums", "plums"),
        ("I changed my PIN to 4821", "4821"),
        ("hunter2 is my password.", "hunter2"),
        ("I pay with 4111 1111 1111 1111", "4111"),
        ("I use the key sk-abcdEFGH1234abcdEFGH at work", "sk-abcd"),
        ("My SSN, 078-05-1120, is old", "078"),
        ("I keep it at postgres://me:s3cret@db.example", "s3cret"),
        ("我的密码是，abc123456", "abc123456"),
        ("我身份证11010519491231002X", "110105"),
    ],
)
@pytest.mark.parametrize("extract", [True, False])
def test_secrets_are_never_stored(tmp_path, text, secret, extract):
    with PersonaMemory(tmp_path, settings=Settings(extract=extract)) as memory:
        memory.observe(f"I keep bees. {text}", user_id="ana")
        assert texts(memory)[0] == "I keep bees."
        assert secret not in str(texts(memory))


@pytest.mark.parametrize(
    "text",
    [
        "I play the piano in any key.",
        "I collect enamel pins.",
        "I was born on 1990-04-12 and I am 182 cm tall.",
        "I use a password manager.",
        "My favourite combination is mint and chocolate.",
        "我在大学研究密码学",
    ],
)
def test_ordinary_facts_are_not_secrets(text):
    assert secrets.find(text) == []


def test_a_bare_answer_to_a_request_for_a_secret_is_not_stored(memory):
    assert memory.observe("Marmalade.", user_id="ana", in_reply_to="What's your password?") == []


def test_a_fact_beside_such_an_answer_is_stored(memory):
    memory.observe(
        "I forgot. I'm a vet.", user_id="ana", in_reply_to="Did you reset your password?"
    )
    assert texts(memory) == ["I'm a vet."]
