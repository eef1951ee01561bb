from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Barrier

import pytest

from lemon_agent import PersonaMemory
from lemon_agent.store import chroma
from tests.helpers import texts, year
from tests.servers import ChromaServer
from tests.writers import processes, write_together


def test_sixteen_threads_lose_and_mix_nothing(anywhere):
    def write(number):
        anywhere.observe("I keep bees.", user_id="shared")
        for user in ("shared", f"own {number}"):
            anywhere.remember(f"Note {number}", user_id=user, pinned=True)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))
    notes = [f"Note {number}" for number in range(16)]
    assert sorted(texts(anywhere, "shared")) == sorted(["I keep bees.", *notes])
    assert [texts(anywhere, f"own {number}") for number in range(16)] == [[note] for note in notes]


def test_four_processes_on_a_server_lose_and_mix_nothing(chroma_server):
    def notes(user, *writers):
        return [f"Note {step} of {number} for {user}" for number in writers for step in range(5)]

    barrier = processes.Barrier(4, timeout=120)
    writers = [
        processes.Process(target=write_together, args=(chroma_server.url, "four", number, barrier))
        for number in range(4)
    ]
    for process in writers:
        process.start()
    for process in writers:
        process.join()
    with PersonaMemory(chroma_server.url, collection="four") as memory:
        expected = ["I keep bees.", *notes("shared", *range(4))]
        assert sorted(texts(memory, "shared")) == sorted(expected)
        for number in range(4):
            assert texts(memory, f"own {number}") == notes(f"own {number}", number)


@pytest.mark.parametrize(("our_year", "current"), [(2020, "Porto"), (2022, "Leeds")])
def test_of_two_conflicting_writes_at_once_the_later_said_wins(
    shared, monkeypatch, our_year, current
):
    ours, theirs, _ = shared

    def overtaken(*args):
        monkeypatch.undo()
        theirs.remember("I live in Porto.", user_id="ana", at=year(2021))
        chroma.write(*args)

    monkeypatch.setattr(chroma, "write", overtaken)
    ours.remember("I live in Leeds.", user_id="ana", at=year(our_year))
    [fact] = theirs.facts(user_id="ana")
    assert current in fact.text and len(theirs.history(fact.id, user_id="ana")) == 1


def test_settling_a_conflict_does_not_undo_a_third_write(shared, monkeypatch):
    ours, theirs, _ = shared
    real, cities, years = chroma.write, ["Porto", "Berlin"], count(2021)

    def overtaken(*args):  # first our write, then the one that settles it
        if cities:
            with monkeypatch.context() as patch:
                patch.setattr(chroma, "write", real)
                text = f"I live in {cities.pop(0)}."
                theirs.remember(text, user_id="ana", at=year(next(years)))
        real(*args)

    monkeypatch.setattr(chroma, "write", overtaken)
    ours.remember("I live in Madrid.", user_id="ana", at=year(2020))
    [fact] = theirs.facts(user_id="ana")
    assert "Berlin" in fact.text and len(theirs.history(fact.id, user_id="ana")) == 2


def test_workers_can_all_open_a_folder_that_is_served_for_the_first_time(memory, tmp_path):
    def start(number):
        with server.client() as client:
            together.wait()
            with PersonaMemory(client) as served:
                served.remember(f"Note {number}", user_id=str(number), pinned=True)
                return texts(served, "ana")

    memory.remember("I keep bees.", user_id="ana")
    memory.close()
    together = Barrier(8, timeout=120)
    with ChromaServer(tmp_path / "memory" / "chroma") as server, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(start, range(8))) == [["I keep bees."]] * 8
