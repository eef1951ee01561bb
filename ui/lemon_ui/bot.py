"""What all visitors share: the store, and a chat model that loads while the page is up."""

import asyncio
import logging
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import httpx
from langchain_core.language_models import BaseChatModel

from lemon_agent import LemonError, PersonaMemory, RemoteMemory, Settings, connect
from lemon_agent.generator import load_generator
from lemon_ui.visitor import Visitor

logger = logging.getLogger("lemon_ui")

Memory = PersonaMemory | RemoteMemory

_OPEN_MEMORIES = 64
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Bot:
    def __init__(self, location: str, spec: str | None, timeout: float) -> None:
        self.spec, self.timeout = spec, timeout
        self.speaks_only_english = spec is None or spec.startswith("lemon-") or "SmolLM" in spec
        self.stage: Literal["memory", "model", "ready", "failed"] = "memory"
        self.failure = ""
        self._location, self.is_served = location, _is_lemon_serve(location)
        # With no persona to encode, this one lists and removes facts before any model is loaded.
        self.memory = self._open(persona=(), paper_rules=False)
        # Kept between turns, since the middleware follows a conversation for each memory.
        self._memory_with = lru_cache(_OPEN_MEMORIES)(self._open)
        self._model: BaseChatModel | None = None
        self._started = time.monotonic()
        # One loop for all replies: a provider's client is tied to the first that it meets.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @property
    def is_loading(self) -> bool:
        return self.stage in ("memory", "model")

    @property
    def seconds_up(self) -> int:
        return int(time.monotonic() - self._started)

    @property
    def reads_only_facts(self) -> bool:
        """Our own generators take facts as data, and leave out the memory's block."""
        return getattr(self._model, "reads_personas", False)

    def memory_for(self, visitor: Visitor) -> Memory:
        """The same store, under a visitor's choice of persona and rules."""
        return self._memory_with(tuple(visitor.persona), visitor.paper_rules)

    def run_in_background(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop)

    def wake_in_background(self) -> None:
        self.stage = "memory"
        # A daemon, so that Ctrl+C does not wait for a download.
        threading.Thread(target=self._wake, daemon=True).start()

    async def loaded_model(self) -> BaseChatModel:
        """Waits for the models. If they failed to load, it tries again."""
        if self.stage == "failed":
            self.wake_in_background()
        while self.is_loading:
            await asyncio.sleep(0.1)
        if self._model is None:
            raise LemonError(self.failure)
        return self._model

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._memory_with.cache_clear()
        self.memory.close()

    def _open(self, persona: tuple[str, ...], paper_rules: bool) -> Memory:
        if self.is_served:  # the settings are the server's
            return connect(self._location, bot_persona=persona)
        settings = Settings.paper() if paper_rules else Settings()
        return PersonaMemory(self._location, bot_persona=persona, settings=settings)

    def _wake(self) -> None:
        try:
            self.memory_for(Visitor()).warm_up()
            self.stage = "model"
            self._model = load_generator(self.spec)
            self.stage = "ready"
        except Exception as error:  # whatever the model's provider raises
            self.failure, self.stage = str(error), "failed"
            logger.error("lemon-demo: %s", error)


def _is_lemon_serve(location: str) -> bool:
    """Any other URL is a Chroma server's, and is not shown `LEMON_API_KEY`."""
    if "://" in location:
        with suppress(httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
            is_local = httpx.URL(location).host in _LOOPBACK  # HTTP_PROXY is no way to there
            health = httpx.get(f"{location.rstrip('/')}/health", trust_env=not is_local)
            return bool(health.json()["service"] == "lemon-agent")
    return False
