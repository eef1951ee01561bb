from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from lemon_agent import LemonError, NotFoundError, PersonaMemory
from lemon_agent.formats import archive
from lemon_agent.store import lease
from lemon_agent.write.reviser import Reviser
from tests.helpers import texts, year
from tests.writers import ALWAYS_REPLACE, processes, rounds, write_together


@pytest.mark.parametrize("_", range(rounds(1)))
def test_sixteen_threads_lose_and_mix_nothing(anywhere, _):
    def write(number):
        anywhere.observe("I keep bees.", user_id="shared")
        for user in ("shared", f"own {number}"):
            anywhere.remember(f"Note {number}", user_id=user, pinned=True)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))
    notes = [f"Note {number}" for number in range(16)]
    assert sorted(texts(anywhere, "shared")) == sorted(["I keep bees.", *notes])
    assert [texts(anywhere, f"own {number}") for number in range(16)] == [[note] for note in notes]


@pytest.mark.parametrize("name", [f"four-{n}" for n in range(rounds(1))])
def test_four_processes_on_a_server_lose_and_mix_nothing(chroma_server, name):
    def notes(user, *writers):
        return [f"Note {step} of {number} for {user}" for number in writers for step in range(5)]

    barrier = processes.Barrier(4, timeout=120)
    writers = [
        processes.Process(target=write_together, args=(chroma_server.url, name, number, barrier))
        for number in range(4)
    ]
    for process in writers:
        process.start()
    for process in writers:
        process.join()
    with PersonaMemory(chroma_server.url, collection=name) as memory:
        expected = ["I keep bees.", *notes("shared", *range(4))]
        assert sorted(texts(memory, "shared")) == sorted(expected)
        for number in range(4):
            assert texts(memory, f"own {number}") == notes(f"own {number}", number)


@pytest.fixture
def overtaken(monkeypatch):
    """Runs a call once, while the next write's reviser is at work and holds no lock."""

    def arrange(call, method="relation"):
        def overtaken_method(*args, **options):
            if calls:
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(calls.pop()).result(60)
            return real(*args, **options)

        calls, real = [call], getattr(Reviser, method)
        monkeypatch.setattr(Reviser, method, overtaken_method)

    return arrange


@pytest.mark.parametrize(("our_year", "current"), [(2020, "Porto"), (2022, "Leeds")])
def test_of_two_conflicting_writes_the_later_said_wins(shared, overtaken, our_year, current):
    ours, theirs, _ = shared
    ours.remember("I live in Oslo.", user_id="ana", at=year(2010))
    overtaken(lambda: theirs.remember("I live in Porto.", user_id="ana", at=year(2021)))
    ours.remember("I live in Leeds.", user_id="ana", at=year(our_year))
    [fact] = theirs.facts(user_id="ana")
    assert current in fact.text and len(theirs.history(fact.id, user_id="ana")) == 2


@pytest.mark.parametrize("our_year", [2000, 2020])
def test_a_write_neither_revives_nor_points_to_what_was_just_forgotten(
    shared, overtaken, our_year, tmp_path
):
    ours, theirs, _ = shared
    [oslo] = ours.remember("I live in Oslo.", user_id="ana", at=year(2010))
    overtaken(lambda: theirs.forget(oslo.fact.id, user_id="ana"))
    [leeds] = ours.remember("I live in Leeds.", user_id="ana", at=year(our_year))
    theirs.export(tmp_path / "export")
    assert leeds.action == "added" and "Oslo" not in (tmp_path / "export").read_text()


def test_the_same_user_can_be_read_while_the_models_run(memory, overtaken):
    memory.remember("I live in Oslo.", user_id="ana")
    seen = []
    overtaken(lambda: seen.extend(texts(memory)))
    memory.remember("I live in Leeds.", user_id="ana")
    assert seen == ["I live in Oslo."]


def test_a_request_to_forget_holds_no_lock_and_takes_only_what_came_before(memory, overtaken):
    memory.observe("I have diabetes.", user_id="ana")
    overtaken(lambda: memory.observe("I keep bees.", user_id="ana"), "names")
    [change] = memory.observe("Please forget that I have diabetes.", user_id="ana")
    assert (change.fact.text, texts(memory)) == ("I have diabetes.", ["I keep bees."])


def test_racing_writes_and_forgets_leave_a_sound_history(chroma_server, tmp_path):
    def move(memory):
        for number in range(rounds(10)):
            memory.remember(f"I live at number {id(memory)}-{number}", user_id="ana")

    def forget(memory):
        while not all(move.done() for move in moves):
            for fact in memory.facts(user_id="ana"):
                with suppress(NotFoundError):
                    memory.forget(fact.id, user_id="ana")
                    forgotten.add(fact.text)

    forgotten, options = set(), {"collection": "racing", "settings": ALWAYS_REPLACE}
    with (
        chroma_server.client() as client,
        PersonaMemory(chroma_server.url, **options) as a,
        PersonaMemory(client, **options) as b,
        ThreadPoolExecutor(3) as pool,
    ):
        moves = [pool.submit(move, a), pool.submit(move, b)]
        for job in [*moves, pool.submit(forget, b)]:
            job.result()
        a.export(tmp_path / "export")
    facts = [row for user in archive.read(tmp_path / "export").values() for row in user.facts]
    assert forgotten and not forgotten & {row.fact.text for row in facts}
    assert sum(not row.replaced_by for row in facts) <= 1


def test_the_lease_of_a_writer_that_died_lapses(shared, monkeypatch):
    ours, theirs, _ = shared
    with monkeypatch.context() as patch:
        patch.setattr(lease.Lease, "release", lambda _: None)
        ours.remember("I keep bees.", user_id="ana")
    monkeypatch.setattr(lease, "SECONDS", 2)
    theirs.remember("I play the oboe.", user_id="ana")
    assert texts(ours) == ["I keep bees.", "I play the oboe."]


def test_a_writer_that_stalled_past_its_lease_writes_nothing(shared, monkeypatch):
    ours, _, _ = shared
    monkeypatch.setattr(lease, "SECONDS", 0)
    with pytest.raises(LemonError, match="too slow"):
        ours.remember("I keep bees.", user_id="ana")
    assert texts(ours) == []
