"""What the local model and the vLLM client share, so that they behave alike."""

from abc import abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

from lemon_agent.errors import ModelError
from lemon_agent.generator.prompt import Conversation, Prompt, PromptBuilder
from lemon_agent.generator.template import ChatTemplate


class Decoding(BaseModel):
    """The options of one call. Any others go to the back end as they are."""

    model_config = ConfigDict(extra="allow")

    max_tokens: int = Field(gt=0, validation_alias=AliasChoices("max_tokens", "max_new_tokens"))
    temperature: NonNegativeFloat = 0
    seed: int | None = None
    timeout: PositiveFloat = 120  # seconds to wait for each piece of the reply


class Piece(NamedTuple):
    text: str
    finish_reason: str | None = None  # on a reply's last: "stop", or "length" if it was cut off


class Stopper:
    """Passes on a stream of text up to the first stop string, and says how it ended."""

    def __init__(self, stops: Sequence[str] | None) -> None:
        self._stops, self._held = [stop for stop in stops or () if stop], ""
        self.finish_reason: str | None = None

    def feed(self, piece: Piece) -> ChatGenerationChunk:
        text, self.finish_reason = self._held + piece.text, piece.finish_reason
        if found := [text.index(stop) for stop in self._stops if stop in text]:
            text, self._held, self.finish_reason = text[: min(found)], "", "stop"
        else:
            safe = max(0, len(text) - max(map(len, self._stops), default=1) + 1)
            text, self._held = text[:safe], text[safe:]
        return ChatGenerationChunk(message=AIMessageChunk(content=text))

    def rest(self) -> ChatGenerationChunk:
        ending = {"finish_reason": self.finish_reason}
        chunk = AIMessageChunk(content=self._held, response_metadata=ending)
        return ChatGenerationChunk(message=chunk)


class StreamingModel(BaseChatModel):
    prompter: PromptBuilder | ChatTemplate
    max_new_tokens: int = 128

    @property
    def reads_personas(self) -> bool:
        """Whether it takes the facts as data, and not as text."""
        return isinstance(self.prompter, PromptBuilder)

    @abstractmethod
    def _pieces(self, prompt: Prompt, decoding: Decoding) -> Generator[Piece, None, None]: ...

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **kwargs))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        stopper = Stopper(stop)
        with closing(self._pieces(*self._request(messages, kwargs))) as pieces:
            for piece in pieces:
                yield stopper.feed(piece)
                if stopper.finish_reason:
                    break
        yield stopper.rest()

    def _request(
        self, messages: list[BaseMessage], options: dict[str, Any]
    ) -> tuple[Prompt, Decoding]:
        if not options.keys() & {"max_tokens", "max_new_tokens"}:
            options = {"max_tokens": self.max_new_tokens, **options}
        conversation = Conversation.of(messages, with_notes=not self.reads_personas)
        if len(prompt := self.prompter.build(conversation)) > self.prompter.limit:
            raise ModelError(
                f"the prompt has {len(prompt):,} tokens; the limit is {self.prompter.limit:,}"
            )
        return prompt, Decoding.model_validate(options)
