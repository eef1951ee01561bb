"""A Hugging Face causal model in this process, as a streaming LangChain chat model."""

import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import torch
from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from transformers import AutoModelForCausalLM, AutoTokenizer, TextIteratorStreamer

from lemon_agent.chatlog import text_of
from lemon_agent.checks import storable
from lemon_agent.errors import ModelError

_ROLES = {"human": "user", "system": "system", "tool": "user"}


class LocalChatModel(BaseChatModel):
    """Decodes greedily. The oldest turns are dropped to keep a prompt within its budget."""

    model: Any
    tokenizer: Any
    max_new_tokens: int = 128
    max_prompt_tokens: int = 1_536

    @classmethod
    def load(cls, name: str) -> Self:
        def parts(**options: bool) -> dict[str, Any]:
            device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", "float32")
            tokenizer = AutoTokenizer.from_pretrained(name, **options)
            model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
            return {"model": model.to(device), "tokenizer": tokenizer}

        try:
            try:
                loaded = cls(**parts(local_files_only=True))  # once cached, the hub is left alone
            except (OSError, ValueError):
                loaded = cls(**parts())
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"cannot download or load the model {name}: {cause}") from error
        if not loaded.tokenizer.chat_template:
            raise ModelError(f"{name} has no chat template; choose an instruct model")
        return loaded

    @property
    def _llm_type(self) -> str:
        return "lemon-local"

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
        prompt = torch.tensor([self._prompt(messages)], device=self.model.device)
        streamer = TextIteratorStreamer(self.tokenizer, skip_prompt=True, skip_special_tokens=True)
        abandoned = threading.Event()
        options = {"max_new_tokens": self.max_new_tokens, "do_sample": False, **kwargs}
        with ThreadPoolExecutor(1) as pool:
            generating = pool.submit(
                self.model.generate,
                prompt,
                attention_mask=torch.ones_like(prompt),
                streamer=streamer,
                stop_strings=stop,
                tokenizer=self.tokenizer,
                stopping_criteria=[lambda *_, **__: abandoned.is_set()],
                **options,
            )
            generating.add_done_callback(lambda done: done.exception() and streamer.end())
            try:
                for text in streamer:
                    yield ChatGenerationChunk(message=AIMessageChunk(content=text))
            finally:
                abandoned.set()
            generating.result()

    def _prompt(self, messages: list[BaseMessage]) -> list[int]:
        turns = [
            {"role": _ROLES.get(message.type, "assistant"), "content": self._inert(message)}
            for message in messages
        ]
        system = [turn for turn in turns if turn["role"] == "system"]
        turns = [turn for turn in turns if turn["role"] != "system"]
        for start in (i for i, turn in enumerate(turns) if turn["role"] == "user" or not i):
            ids = self.tokenizer.apply_chat_template(
                system + turns[start:], add_generation_prompt=True, return_dict=False
            )
            if len(ids) <= self.max_prompt_tokens:
                return ids
        raise ModelError(f"the model needs a message of 1 to {self.max_prompt_tokens:,} tokens")

    def _inert(self, message: BaseMessage) -> str:
        """Break up special tokens, so that typed text cannot open a turn of its own."""
        tokens = {token.content for token in self.tokenizer.added_tokens_decoder.values()}
        special = "|".join(map(re.escape, tokens)) or "(?!)"
        text = storable(text_of(message.content))
        return re.sub(special, lambda match: f"{match[0][0]} {match[0][1:]}", text)
