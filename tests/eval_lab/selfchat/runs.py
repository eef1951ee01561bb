"""Configs and finished runs for tests."""

from pathlib import Path

from eval_lab.selfchat.config import SelfChatConfig
from eval_lab.selfchat.folder import Run
from eval_lab.selfchat.transcript import Probe, Reply, Round, Session, Transcript

ROOT = Path(__file__).parents[3]
BOTS = "python:tests.eval_lab.selfchat.bots"
READER = f"{BOTS}:Reader"


def settings(**changes):
    return {
        "episodes": 2,
        "sessions": 3,
        "rounds": 2,
        "probes": ["home"],
        "openings": ["Hi there!", "Good evening.", "How was the weekend?", "Any plans today?"],
        "bot_persona": ["My name is Lemon."],
        "simulator": {"model": READER, "persona": ["My name is Sam."]},
        "systems": {"plain": {"model": READER}, "ltm": {"model": READER, "memory": "default"}},
    } | changes


def config(**changes):
    return SelfChatConfig.model_validate(settings(**changes))


def said(text):
    return Reply(text, [], [])


def invented_run(folder, reply=lambda *place: "Fine.", answer=lambda *asked: "No idea.", **changes):
    """A finished run whose bots said `reply(system, episode, session, round)`, with no model."""
    run = Run.begin(folder, config(**changes), folder / "no-data")
    for system, script in run.missing():
        sessions = []
        for number, planned in enumerate(script.sessions, 1):
            probes = [Probe(q, said(answer(system, script.episode, q))) for q in planned.questions]
            replies = [
                reply(system, script.episode, number, n + 1) for n in range(run.config.rounds)
            ]
            rounds = [Round(said(planned.opening), said(text), False) for text in replies]
            rounds += [Round(said(user), said(bot), True) for user, bot in planned.statements]
            sessions.append(Session(number, probes, rounds))
        run.add(Transcript(system, script.episode, f"model-of-{system}", sessions))
    return run
