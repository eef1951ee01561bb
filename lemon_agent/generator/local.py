"""A model in this process, as a LangChain chat model."""

import queue
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import torch
from torch import Tensor
from transformers import TextIteratorStreamer

from lemon_agent.errors import ModelError
from lemon_agent.generator.network import Network, load_pretrained
from lemon_agent.generator.prompt import Prompt, PromptBuilder
from lemon_agent.generator.saved import Saved
from lemon_agent.generator.streaming import Decoding, Piece, StreamingModel
from lemon_agent.generator.template import ChatTemplate


class LocalChatModel(StreamingModel):
    network: Network

    @classmethod
    def load(cls, name: str) -> Self:
        """A generator that we trained, or else any instruct model."""
        if saved := Saved.find(name):
            network = Network.load(saved).ready()
            return cls(
                network=network, prompter=PromptBuilder(network.tokenizer, saved.card.prompt)
            )
        network = Network(*load_pretrained(name)).ready()
        return cls(network=network, prompter=ChatTemplate(network.tokenizer))

    @property
    def _llm_type(self) -> str:
        return "lemon-local"

    def _pieces(self, prompt: Prompt, decoding: Decoding) -> Generator[Piece, None, None]:
        streamer = TextIteratorStreamer(
            self.network.tokenizer,
            skip_prompt=True,
            timeout=decoding.timeout,
            skip_special_tokens=True,
        )
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(1)
        generating = pool.submit(
            self.network.generate,
            [prompt],
            streamer=streamer,
            stopping_criteria=[lambda *_, **__: abandoned.is_set()],
            **_options(decoding),
        )
        generating.add_done_callback(lambda done: done.exception() and streamer.end())
        try:
            yield from map(Piece, streamer)
        except queue.Empty:
            raise ModelError(f"the model timed out after {decoding.timeout:g} s") from None
        finally:
            abandoned.set()
            pool.shutdown(wait=False)
        [tokens] = generating.result().tolist()
        has_ended = tokens[-1] in self.network.tokenizer.all_special_ids
        yield Piece("", "stop" if has_ended or len(tokens) < decoding.max_tokens else "length")


def _options(decoding: Decoding) -> dict[str, Any]:
    options = {"max_new_tokens": decoding.max_tokens, "do_sample": False}
    options |= decoding.model_extra or {}
    if not decoding.temperature:
        return options
    if options["do_sample"]:
        return {"temperature": decoding.temperature, **options}

    # transformers samples from the global generator, which concurrent chats would share.
    rng = torch.Generator()
    rng.manual_seed(rng.seed() if decoding.seed is None else decoding.seed)

    def sampled(_: Tensor, scores: Tensor) -> Tensor:
        """The best score after Gumbel noise is a sample from the softmax."""
        noise = torch.empty(scores.shape).exponential_(generator=rng).log()
        return scores / decoding.temperature - noise.to(scores.device)

    return {"logits_processor": [sampled], **options}
