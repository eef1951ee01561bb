import pytest

from eval_lab.report.verdicts import verdict
from eval_lab.selfchat.episode import play
from eval_lab.selfchat.script import write_scripts
from lemon_agent import LemonError, PersonaMemory
from tests.eval_lab.selfchat import bots
from tests.eval_lab.selfchat.runs import BOTS, READER, config
from tests.helpers import SMALL_MODEL


def played(system, episode=0, **changes):
    """The transcript, and the system's calls of its model."""
    system = {"model": READER} | system
    system["options"] = {"side": "bot"} | system.get("options", {})
    chosen = config(systems={"it": system}, **changes)
    bots.calls.clear()
    transcript = play(chosen, "it", write_scripts(chosen, None)[episode])
    return transcript, [call for call in bots.calls if call[1].get("side") == "bot"]


def probes(transcript):
    return [probe for session in transcript.sessions for probe in session.probes]


def test_memory_carries_both_sides_facts_and_changes_across_sessions():
    transcript, _ = played({"memory": "default"})
    assert [verdict(probe) for probe in probes(transcript)] == ["remembered"] * 4
    stored = [change for _, turn in transcript.rounds() for change in turn.bot.stored]
    assert [change.action for change in stored] == ["added", "added", "replaced"]
    assert any(turn.user.stored for _, turn in transcript.rounds())


def test_without_memory_a_system_has_its_persona_and_only_this_sessions_context():
    transcript, calls = played({})
    assert {verdict(probe) for probe in probes(transcript)} == {"missed"}
    assert all("My name is Lemon." in messages[-1].text for messages, _ in calls)
    assert not any("Sam" in messages[-1].text for messages, _ in calls)
    asked, session = [1, 1], [1, 3]
    assert [len(messages) for messages, _ in calls] == session + (asked + session) * 2


def test_probes_leave_no_trace_even_where_every_utterance_is_stored():
    transcript, calls = played({"memory": {"extract": False, "revise": False, "min_score": 0}})
    questions = {probe.question.text for probe in probes(transcript)}
    replies = [p.answer for p in probes(transcript)] + [turn.bot for _, turn in transcript.rounds()]
    recalled = {fact.text for reply in replies for fact in reply.recalled}
    assert recalled and not recalled & questions
    assert not any(probe.answer.stored for probe in probes(transcript))
    assert not any(m.text in questions for messages, _ in calls for m in messages[:-1])


def test_memory_never_crosses_episodes():
    everything = {"memory": {"min_score": 0}}
    assert probes(played(everything, episode=0)[0])[0].answer.recalled
    assert not played(everything, episode=1)[0].sessions[0].rounds[0].bot.recalled


def test_options_reach_the_model_with_a_repeatable_seed_for_each_call():
    system = {"options": {"max_tokens": 9, "seed": 1}, "system_prompt": "Be brief."}
    (_, calls), (_, again) = played(system, sessions=2), played(system, sessions=2)
    seeds = [options["seed"] for _, options in calls]
    assert len(set(seeds)) == len(seeds) and seeds == [options["seed"] for _, options in again]
    assert {(m[0].text, options["max_tokens"]) for m, options in calls} == {("Be brief.", 9)}


def test_an_empty_reply_does_not_end_the_episode():
    transcript, _ = played({"model": f"{BOTS}:Silent"}, sessions=1, probes=[])
    assert [turn.bot.text for _, turn in transcript.rounds()] == ["…", "…"]


def test_a_failing_memory_fails_the_episode_instead_of_scoring_badly(monkeypatch):
    def full_disk(*_, **__):
        raise OSError("no space left")

    monkeypatch.setattr(PersonaMemory, "recall", full_disk)
    with pytest.raises(LemonError, match="could not recall: no space left"):
        played({"memory": "default"})


def test_a_real_model_samples_the_same_episode_from_the_same_seed():
    def episode(seed):
        system = {
            "model": SMALL_MODEL,
            "options": {"max_tokens": 6, "temperature": 1, "seed": seed},
        }
        chosen = config(systems={"it": system}, sessions=1, probes=[])
        return play(chosen, "it", write_scripts(chosen, None)[0])

    assert episode(1) == episode(1) != episode(2)
