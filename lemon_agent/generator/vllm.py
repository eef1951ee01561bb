"""Our generator on a stock vLLM server, as a LangChain chat model.

The prompt is built here and sent as embeddings, since vLLM knows nothing of roles.
"""

import asyncio
import base64
import io
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import contextmanager
from typing import Any, Self

import openai
import torch
from langchain_core.callbacks import AsyncCallbackManagerForLLMRun
from langchain_core.language_models.chat_models import agenerate_from_stream
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import SecretStr
from torch import nn

from lemon_agent.errors import ModelError
from lemon_agent.generator.network import RoleEmbedding, load_pretrained
from lemon_agent.generator.prompt import Prompt, PromptBuilder
from lemon_agent.generator.saved import Saved
from lemon_agent.generator.streaming import Decoding, Piece, Stopper, StreamingModel

# vLLM applies these over the prompt's token ids, which a prompt of embeddings lacks, and its
# engine can then die: https://github.com/vllm-project/vllm/issues/57719
_NEUTRAL_PENALTIES = {"repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}


class VLLMChatModel(StreamingModel):
    prompter: PromptBuilder
    url: str
    model_name: str
    api_key: SecretStr
    words: nn.Module
    roles: RoleEmbedding
    max_retries: int = 2  # before the reply starts, so that no text comes twice

    @classmethod
    def load(cls, saved: Saved, url: str, api_key: SecretStr) -> Self:
        model, tokenizer = load_pretrained(saved.model_source, dtype="auto")
        words = model.get_input_embeddings()
        return cls(
            url=url,
            model_name=saved.served_name,
            api_key=api_key,
            prompter=PromptBuilder(tokenizer, saved.card.prompt),
            words=words,
            roles=RoleEmbedding(words.embedding_dim).restore(saved),
        )

    @property
    def _llm_type(self) -> str:
        return "lemon-vllm"

    def _pieces(self, prompt: Prompt, decoding: Decoding) -> Generator[Piece, None, None]:
        body = self._body(prompt, decoding)
        with (
            self._reported(),
            openai.OpenAI(**self._connection(decoding)) as client,
            client.completions.create(**body) as events,
        ):
            for event in events:
                for choice in event.choices:
                    yield Piece(choice.text, choice.finish_reason)
                    if choice.finish_reason:
                        return
        raise self._broken_off()

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages, stop, **kwargs))

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        prompt, decoding = await asyncio.to_thread(self._request, messages, kwargs)
        body, stopper = self._body(prompt, decoding), Stopper(stop)
        with self._reported():
            # A client for each call: one that is kept would be tied to the first event loop.
            async with (
                openai.AsyncOpenAI(**self._connection(decoding)) as client,
                await client.completions.create(**body) as events,
            ):
                async for event in events:
                    for choice in event.choices:
                        yield stopper.feed(Piece(choice.text, choice.finish_reason))
                        if stopper.finish_reason:
                            yield stopper.rest()
                            return
        raise self._broken_off()

    def _connection(self, decoding: Decoding) -> dict[str, Any]:
        return {
            "base_url": self.url,
            "api_key": self.api_key.get_secret_value(),
            "timeout": decoding.timeout,
            "max_retries": self.max_retries,
        }

    def _body(self, prompt: Prompt, decoding: Decoding) -> dict[str, Any]:
        extra = dict(decoding.model_extra or {})
        if self.prompter.format.role_embed:
            _refuse_penalties(extra)
            extra["prompt_embeds"] = self._embedded(prompt)
        return {
            "model": self.model_name,
            "prompt": None if self.prompter.format.role_embed else prompt.ids,
            "stream": True,
            "extra_body": extra,
            **decoding.model_dump(include={"max_tokens", "temperature", "seed"}),
        }

    @torch.no_grad()
    def _embedded(self, prompt: Prompt) -> str:
        words = self.words(torch.tensor(prompt.ids)).float()
        torch.save(self.roles.added_to(words, torch.tensor(prompt.roles)), file := io.BytesIO())
        return base64.b64encode(file.getvalue()).decode()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # once a stream is open, the transport's errors come unwrapped
            cause = str(error) or type(error).__name__
            raise ModelError(f"the server at {self.url} failed: {cause}") from error

    def _broken_off(self) -> ModelError:
        return ModelError(f"the server at {self.url} broke off its reply; see its log")


def _refuse_penalties(options: dict[str, Any]) -> None:
    for name, neutral in _NEUTRAL_PENALTIES.items():
        if options.get(name) not in (None, neutral):
            raise ValueError(f"{name} can kill a vLLM server that is sent embeddings; leave it out")
