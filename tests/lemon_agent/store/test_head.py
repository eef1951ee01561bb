"""Processes on one server, each with a cache of its own, keep up with each other."""

import random

import pytest
from chromadb import Collection
from chromadb.errors import InternalError

from lemon_agent.store import chroma, records
from lemon_agent.store.batches import write
from lemon_agent.store.head import Head
from tests.helpers import texts


def note(memory, text):
    memory.remember(text, user_id="ana", pinned=True)


def before_next(monkeypatch, name, interruption):
    real = getattr(chroma, name)

    def overtaken(*args, **kwargs):
        monkeypatch.undo()
        interruption()
        return real(*args, **kwargs)

    monkeypatch.setattr(chroma, name, overtaken)


@pytest.mark.parametrize("seed", range(5))
def test_no_order_of_reads_and_writes_hides_a_row(seed):
    rng, stored, log, partial_reads = random.Random(seed), {}, [], 0
    looks = [(None, 0)] * 4  # for each process, the head it read and how long the log was
    for step in range(5_000):
        # The last processes are slow, so they write from a head that is long out of date.
        [process] = rng.choices(range(4), [30, 30, 3, 1])
        known, seen = looks[process]
        if rng.random() < 0.002:
            stored = {}
            log.append("forget_user")
        elif known and rng.random() < 0.5:
            log.append(row_id := "forget" if rng.random() < 0.01 else f"row-{step}")
            stored |= known.moved([] if row_id == "forget" else [row_id])
            stored = {key: value for key, value in stored.items() if value is not None}
        else:
            head = Head.of(stored)
            if ids := head.rows_since(known):
                assert ids == set(log[seen:])
                partial_reads += 1
            elif ids is not None:
                assert not log[seen:] or log[-1] == "forget_user"
            looks[process] = head, len(log)
    assert partial_reads > 500


def test_processes_that_take_turns_seldom_read_all_rows(shared, monkeypatch):
    *memories, _ = shared
    real, whole_reads, notes = chroma.pages, [], [f"Note {number}" for number in range(60)]

    def counted(*args, **selection):
        whole_reads.append("where" in selection)
        return real(*args, **selection)

    monkeypatch.setattr(chroma, "pages", counted)
    for number, text in enumerate(notes):
        note(memories[number % 2], text)
    assert [texts(memory, "ana") for memory in memories] == [notes, notes]
    assert sum(whole_reads) < 10


def test_a_user_forgotten_during_a_write_leaves_the_writers_cache(shared, monkeypatch):
    ours, theirs, _ = shared
    note(ours, "Old")
    before_next(monkeypatch, "write", lambda: theirs.forget_user("ana"))
    note(ours, "New")
    assert texts(ours, "ana") == ["New"]


def test_a_new_user_forgotten_just_after_a_write_leaves_the_writers_cache(shared, monkeypatch):
    def then_forgotten(*args):
        write(*args)
        theirs.forget_user("ana")

    ours, theirs, _ = shared
    monkeypatch.setattr(chroma, "write", then_forgotten)
    note(ours, "First")
    assert texts(ours, "ana") == []


def test_a_replaced_fact_that_is_forgotten_during_a_read_is_not_current(shared, monkeypatch):
    ours, theirs, _ = shared
    ours.remember("I live in Leeds.", user_id="ana")
    theirs.remember("I live in Porto.", user_id="ana")
    [porto] = theirs.facts(user_id="ana")
    before_next(monkeypatch, "pages", lambda: theirs.forget(porto.id, user_id="ana"))
    assert texts(ours, "ana") == []


@pytest.mark.parametrize("failures", [1, 100])
def test_a_read_that_trips_over_a_deletion_brings_nothing_back(shared, monkeypatch, failures):
    ours, theirs, collection = shared
    note(theirs, "Old")
    real, left = Collection.get, iter(range(failures))

    def racing(self, *args, include, **kwargs):
        if "embeddings" in include and next(left, None) is not None:
            raise InternalError("Error finding id")
        found = real(self, *args, include=include, **kwargs)
        if "documents" in include:
            theirs.forget_user("ana")
        return found

    monkeypatch.setattr(Collection, "get", racing)
    assert texts(ours, "ana") == ["Old"]
    assert collection.count() == 0


@pytest.mark.parametrize("later_notes", [[], ["Third"]])
def test_a_write_that_changes_only_the_version_is_seen(shared, monkeypatch, later_notes):
    ours, theirs, _ = shared
    note(ours, "First")
    with monkeypatch.context() as patch:
        patch.setattr(Head, "moved", lambda *_: {"version": "plain"})
        note(theirs, "Second")
    for text in later_notes:
        note(theirs, text)
    assert texts(ours, "ana") == ["First", "Second", *later_notes]


def test_the_head_drops_a_forgotten_facts_id(shared):
    def head():
        return str(collection.get([records.head_id("ana")])["metadatas"])

    ours, _, collection = shared
    note(ours, "First")
    note(ours, "Second")
    second = ours.facts(user_id="ana")[-1]
    assert second.id in head()
    ours.forget(second.id, user_id="ana")
    assert second.id not in head()
