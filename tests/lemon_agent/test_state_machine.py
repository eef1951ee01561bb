"""Random calls to the API, against a plain model of it."""

import tempfile
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from lemon_agent import PersonaMemory, Settings
from tests.helpers import year

USERS = ("ana", "bo")
# With this, only the paper's cosine rule applies, and of the chosen sentences no two are close.
PLAIN = Settings(revise=False, extract=False)
TEXTS = ("I keep bees", "My car is red", "我喜欢猫")


@dataclass
class Known:
    pinned: dict = field(default_factory=dict)  # by speaker and text
    counted: set = field(default_factory=set)  # speakers and message ids


class Memory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch, self.numbers = tempfile.TemporaryDirectory(), count()
        self.move()
        self.model = {user: Known() for user in USERS}

    def move(self):
        self.folder = Path(self.scratch.name, str(next(self.numbers)))
        self.memory = PersonaMemory(self.folder, settings=PLAIN)

    def teardown(self):
        self.memory.close()
        self.scratch.cleanup()

    def facts(self):
        return [fact for user in USERS for fact in self.memory.facts(user_id=user)]

    @rule(
        user=st.sampled_from(USERS),
        speaker=st.sampled_from(["user", "bot"]),
        text=st.sampled_from(TEXTS),
        pinned=st.booleans(),
        message_id=st.sampled_from([None, "m1", "m2"]),
        when=st.integers(2020, 2022),
    )
    def remember(self, user, speaker, text, pinned, message_id, when):
        known, said = self.model[user], {"speaker": speaker, "message_id": message_id}
        changes = self.memory.remember(text, user_id=user, pinned=pinned, at=year(when), **said)
        if message_id and (speaker, message_id) in known.counted:
            assert changes == []
            return
        action = "refreshed" if (speaker, text) in known.pinned else "added"
        assert [change.action for change in changes] == [action]
        known.pinned[speaker, text] = pinned or known.pinned.get((speaker, text), False)
        known.counted.add((speaker, message_id))

    @precondition(facts)
    @rule(data=st.data(), pinned=st.sampled_from([True, False, None]))
    def pin_or_forget(self, data, pinned):
        fact = self.facts()[data.draw(st.integers(0, len(self.facts()) - 1))]
        if pinned is None:
            self.memory.forget(fact.id, user_id=fact.user_id)
            del self.model[fact.user_id].pinned[fact.speaker, fact.text]
        else:
            self.memory.update(fact.id, user_id=fact.user_id, pinned=pinned)
            self.model[fact.user_id].pinned[fact.speaker, fact.text] = pinned

    @rule(user=st.sampled_from(USERS))
    def forget_user(self, user):
        self.memory.forget_user(user)
        self.model[user] = Known()

    @precondition(facts)
    @rule(how=st.sampled_from(["reopen", "purge", "export and load"]))
    def change_nothing(self, how):
        before = set(self.facts())
        if how == "purge":
            self.memory.purge()
        self.memory.export(archive := Path(self.scratch.name, "archive"))
        self.memory.close()
        if how == "export and load":
            self.move()
            self.memory.load(archive)
        else:
            self.memory = PersonaMemory(self.folder, settings=PLAIN)
        assert set(self.facts()) == before

    @invariant()
    def agrees_with_the_model(self):
        for user, known in self.model.items():
            stored = [((f.speaker, f.text), f.pinned) for f in self.memory.facts(user_id=user)]
            assert sorted(stored) == sorted(known.pinned.items())


TestMemory = Memory.TestCase
TestMemory.settings = settings(max_examples=8, stateful_step_count=25)
