"""Plays one episode. It keeps nothing but its result, so it can run anywhere, and again."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from eval_lab.selfchat.config import SelfChatConfig
from eval_lab.selfchat.script import Script, SessionScript
from eval_lab.selfchat.talker import Talker
from eval_lab.selfchat.transcript import Probe, Round, Session, Transcript
from lemon_agent import Change, LemonError, PersonaMemory, Settings

# The simulator speaks first, yet an agent only replies. This is in no transcript.
_GREETING = {"en": "Hi!", "zh": "你好！"}


class _Frozen(PersonaMemory):
    """Recalls the persona and what is already stored, and stores nothing."""

    def observe(self, text: str, **_: Any) -> list[Change]:
        return []


def play(config: SelfChatConfig, name: str, script: Script) -> Transcript:
    system, simulator = config.systems[name], config.simulator
    with ExitStack() as stack:
        stack.enter_context(_memory_failures_raised())
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="lemon-episode-"))

        def memory(
            owner: str, persona: list[str], settings: Settings | None, writes: bool
        ) -> PersonaMemory:
            kind = PersonaMemory if settings and writes else _Frozen
            return stack.enter_context(
                kind(folder, collection=owner, bot_persona=persona, settings=settings or Settings())
            )

        user_memory = memory("simulator", simulator.persona, simulator.memory, writes=True)
        bot_memory = memory("system", config.bot_persona, system.memory, writes=True)
        aside = memory("system", config.bot_persona, system.memory, writes=False)

        sessions = []
        for number, planned in enumerate(script.sessions, 1):
            seed = f"{script.seed}/{number}"
            probes = [
                Probe(asked, Talker(system, aside, f"{seed}/{asked.text}").reply(asked.text))
                for asked in planned.questions
            ]
            user = Talker(simulator, user_memory, f"{seed}/user")
            bot = Talker(system, bot_memory, f"{seed}/bot")
            sessions.append(Session(number, probes, list(_converse(user, bot, planned, config))))
    return Transcript(name, script.episode, system.model, sessions)


def _converse(
    user: Talker, bot: Talker, planned: SessionScript, config: SelfChatConfig
) -> Iterator[Round]:
    free = [(None, None)] * (config.rounds - 1)
    lines: list[tuple[str | None, str | None]] = [(planned.opening, None), *free]
    heard = _GREETING[config.language]
    for user_line, bot_line in [*lines, *planned.statements]:
        said = user.reply(heard, user_line)
        answered = bot.reply(said.text, bot_line)
        heard = answered.text
        yield Round(said, answered, scripted=bot_line is not None)
    user.reply(heard, line="")  # it only listens, so that it remembers the bot's last words too


class _Raising(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        raise LemonError(record.getMessage())


@contextmanager
def _memory_failures_raised() -> Iterator[None]:
    """The middleware logs a failure and carries on, which here would pass for a bad memory."""
    logger, handler = logging.getLogger("lemon_agent"), _Raising(logging.ERROR)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
