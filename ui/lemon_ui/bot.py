"""What all visitors share: the store, and a chat model that loads while the page is up."""

import logging
import threading
import time
from contextlib import suppress
from typing import Any, Literal

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel

from lemon_agent import PersonaMemory, Settings
from lemon_agent.generator import load_generator
from lemon_agent.langchain import PersonaExtractor, PersonaMemoryMiddleware
from lemon_ui.visitor import Visitor

logger = logging.getLogger("lemon_ui")

_SYSTEM_PROMPT = (
    "You are a friendly companion. Reply in one or two sentences of plain text, in the user's "
    "language. If memories of earlier conversations come with their message, use them."
)


class Bot:
    def __init__(self, location: str, spec: str | None) -> None:
        self.spec = spec
        self.speaks_only_english = spec is None or spec.startswith("lemon-") or "SmolLM" in spec
        self.stage: Literal["memory", "model", "ready", "failed"] = "memory"
        self.failure = ""
        # With no persona to encode, this one lists and removes facts before any model is loaded.
        self.memory = PersonaMemory(location)
        self._location = location
        self._model: BaseChatModel | None = None
        self._loading = threading.Lock()
        self._started = time.monotonic()

    @property
    def is_loading(self) -> bool:
        return self.stage in ("memory", "model")

    @property
    def seconds_up(self) -> int:
        return int(time.monotonic() - self._started)

    def memory_for(self, visitor: Visitor) -> PersonaMemory:
        """The same store, under a visitor's choice of persona and rules."""
        settings = Settings.paper() if visitor.paper_rules else Settings()
        return PersonaMemory(self._location, bot_persona=visitor.persona, settings=settings)

    def agent(self, *middleware: PersonaMemoryMiddleware) -> Any:
        """Waits for the models. If they failed to load, it tries again."""
        model = self._wake()
        # Our own generators are trained without a system prompt.
        prompt = None if getattr(model, "reads_personas", False) else _SYSTEM_PROMPT
        return create_agent(model, system_prompt=prompt, middleware=middleware)

    def wake_in_background(self) -> None:
        def wake() -> None:
            with suppress(Exception):  # it is logged, and the page shows it
                self._wake()

        # A daemon, so that Ctrl+C does not wait for a download.
        threading.Thread(target=wake, daemon=True).start()

    def close(self) -> None:
        self.memory.close()

    def _wake(self) -> BaseChatModel:
        with self._loading:
            if self._model is None:
                try:
                    self.stage = "memory"
                    self._warm_memory()
                    self.stage = "model"
                    self._model = load_generator(self.spec)
                    self.stage = "ready"
                except Exception as error:
                    self.stage, self.failure = "failed", str(error)
                    logger.error("lemon-demo: %s", error)
                    raise
            return self._model

    def _warm_memory(self) -> None:
        """The memory's models load on first use."""
        PersonaExtractor().invoke("I am waking up.")
        with self.memory_for(nobody := Visitor()) as memory:
            memory.recall("Who are you?", user_id=nobody.user_id)
