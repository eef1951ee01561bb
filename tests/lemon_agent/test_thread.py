"""Random clients, against a plain list that keeps the rule of `follows`."""

import random
from itertools import product
from types import SimpleNamespace

import pytest

from lemon_agent.core.messages import Message
from lemon_agent.live.thread import Thread, hear

EXAMPLES = (["Welcome!"], ["2+2?", "4"])


class Log:
    def __init__(self):
        self.kept = []

    def observe(self, text, *, message_id, conversation_id, speaker, follows, **_):
        if all(message_id != kept.id for kept in self.kept):
            slot = follows and (conversation_id, speaker, follows)
            slots = [kept.slot for kept in self.kept]
            if slot and slot in slots:
                del self.kept[slots.index(slot) :]
            said = {"text": text, "speaker": speaker, "conversation_id": conversation_id}
            self.kept.append(SimpleNamespace(id=message_id, slot=slot, **said))
        return []

    def search(self, query, **_):
        return self.kept

    @property
    def texts(self):
        return [kept.text for kept in self.kept]


def send(log, thread, history, reply):
    """`history` ends with the user's message, and the speakers take turns."""
    speakers = ["bot", "user"] * len(history)
    messages = list(map(Message, speakers[-len(history) :], history))
    exchange = thread.exchange(log, messages)
    for message in (*exchange.unheard, exchange.reply(reply)):
        hear(log, message, "ana")


@pytest.mark.parametrize("seed", range(30))
def test_what_is_kept_is_the_branch_that_the_client_is_on(seed):
    rng, log, thread = random.Random(seed), Log(), Thread("ana", "1")
    send(log, thread, ["hello"], "hi")
    branches = [["hello", "hi"]]
    for step in range(30):
        branch = rng.choice([branches[-1], rng.choice(branches)])
        end = rng.choice([len(branch), rng.randrange(2, len(branch) + 1)])
        history = branch[:end] if end % 2 else [*branch[:end], f"question {step}"]
        send(log, thread, history, f"answer {step}")
        branches.append([*history, f"answer {step}"])
        assert log.texts == branches[-1]


@pytest.mark.parametrize(
    ("window", "examples"),
    [(size, []) for size in (1, 2, 3, 4, 5, None)] + list(product((1, None), EXAMPLES)),
)
def test_a_client_that_trims_or_repeats_itself_loses_nothing(window, examples):
    for seed in range(40):
        rng, log, thread, said = random.Random(seed), Log(), Thread("ana", "1"), []
        for step in range(20):
            said.append(rng.choice(["ok", "go on"]) if step else "hello")
            reply = rng.choice(["Okay.", "Sure."])
            send(log, thread, [*examples, *said[-(window or len(said)) :]], reply)
            said.append(reply)
        assert log.texts == said


def test_an_edit_is_seen_by_a_process_that_joins_the_conversation_late():
    log = Log()
    send(log, Thread("ana", "1"), ["hello"], "hi")
    send(log, Thread("ana", "1"), ["hello", "hi", "I have a parrot."], "Nice.")
    send(log, Thread("ana", "1"), ["hello", "hi", "I have a dog."], "Good.")
    assert log.texts == ["hello", "hi", "I have a dog.", "Good."]


def test_workers_that_share_a_client_of_newest_messages_discard_nothing():
    log, one, other = Log(), Thread("ana", "1"), Thread("ana", "1")
    for thread, text in [(one, "yes"), (other, "I keep bees."), (one, "yes")]:
        send(log, thread, [text], "Okay.")
    assert log.texts[::2] == ["yes", "I keep bees.", "yes"]


def test_examples_before_the_newest_message_are_no_history_after_a_restart():
    log = Log()
    for text in ("one", "two", "one"):
        send(log, Thread("ana", "1"), ["2+2?", "4", text], "Okay.")
    assert log.texts[::2] == ["one", "two", "one"]


@pytest.mark.parametrize("conversation_id", [None, "1"])
def test_a_new_chat_with_the_same_opening_discards_nothing(conversation_id):
    log, thread = Log(), Thread("ana", conversation_id)
    for city in ("Leeds", "Porto", "Leeds"):
        send(log, thread, ["hello"], "hi")
        send(log, thread, ["hello", "hi", city], "Okay.")
    assert log.texts[2::4] == ["Leeds", "Porto", "Leeds"]


@pytest.mark.parametrize("conversation_id", [None, "1"])
def test_a_request_that_is_sent_again_is_heard_once(conversation_id):
    log, thread = Log(), Thread("ana", conversation_id)
    said = ["hello", "hi", "one", "Okay.", "two", "Okay."]
    for end in (1, 3, 3, 5, 3, 5):
        send(log, thread, said[:end], said[end])
    assert log.texts == said
