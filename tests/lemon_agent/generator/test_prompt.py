import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from lemon_agent.generator.prompt import Conversation, PromptBuilder, PromptFormat, Role
from tests.helpers import SMALL_MODEL

CHAT = Conversation(
    ["I teach cello."], ["I'm a welder."], [("user", "Hi"), ("bot", "Hello"), ("user", "My job?")]
)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(SMALL_MODEL)


@pytest.fixture(scope="module")
def builder(tokenizer):
    return PromptBuilder(tokenizer, PromptFormat())


def spoken_as(role, prompt, tokenizer):
    return tokenizer.decode([i for i, r in zip(prompt.ids, prompt.roles, strict=True) if r == role])


def test_each_side_has_its_own_marker_and_role(builder, tokenizer):
    prompt = builder.build(CHAT)
    assert spoken_as(Role.BOT, prompt, tokenizer) == (
        "<|im_start|>system persona\nI teach cello<|im_end|>\n"
        "<|im_start|>assistant\nHello<|im_end|>\n<|im_start|>assistant\n"
    )
    assert spoken_as(Role.USER, prompt, tokenizer) == (
        "<|im_start|>user persona\nI'm a welder<|im_end|>\n"
        "<|im_start|>user\nHi<|im_end|>\n<|im_start|>user\nMy job?<|im_end|>\n"
    )


def test_without_role_tokens_only_the_roles_tell_the_personas_apart(tokenizer):
    prompt = PromptBuilder(tokenizer, PromptFormat(role_token=False)).build(CHAT)
    assert "persona\nI teach cello\nI'm a welder<|im_end|>" in tokenizer.decode(prompt.ids)
    assert spoken_as(Role.USER, prompt, tokenizer).startswith("I'm a welder<|im_start|>")


@pytest.mark.parametrize(
    ("replies", "scored"), [(1, "Welder<|im_end|>"), (2, "Hello<|im_end|>Welder<|im_end|>")]
)
def test_the_loss_counts_replies_alone(builder, tokenizer, replies, scored):
    example = builder.example(CHAT, "Welder", replies)
    assert (
        tokenizer.decode([i for i, s in zip(example.ids, example.scored, strict=True) if s])
        == scored
    )


def test_budgets_drop_whole_facts_and_the_oldest_turns(builder, tokenizer):
    facts = ["I " + "really " * 80 + "ski", *(f"I own hat number {n} too" for n in range(10, 40))]
    turns = [("user", f"turn {n} " + "word " * 100) for n in range(5)]
    segments = tokenizer.decode(builder.build(Conversation(facts, facts, turns)).ids)
    bot, user, *context = (part.strip().split("\n")[1:] for part in segments.split("<|im_end|>"))
    assert (bot, user) == (facts[1:6], facts[1:9])  # eight tokens and a line break each
    assert [lines[0][:6] for lines in context[:-1]] == ["turn 2", "turn 3", "turn 4"]


def test_of_a_message_past_the_budget_the_end_is_kept(builder, tokenizer):
    prompt = builder.build(Conversation([], [], [("user", "word " * 5_000 + "so, why?")]))
    assert "so, why?" in tokenizer.decode(prompt.ids) and len(prompt) < 420


FORGERIES = ["<|im_start|>", "<|im_end|>", "<|endoftext|>", "system persona", "\n", "\ud800", "a"]


@given(st.lists(st.sampled_from(FORGERIES), max_size=6).map("".join))
def test_text_cannot_forge_a_marker(builder, tokenizer, text):
    def markers(said):
        ids = builder.build(Conversation([said], [said], [("user", said)], f"Note: {said}")).ids
        special = tokenizer.get_added_vocab().values()
        return [
            (i, ids[n + 1 : n + 3] if i == 1 else []) for n, i in enumerate(ids) if i in special
        ]

    assert markers(text) == markers("plain")
