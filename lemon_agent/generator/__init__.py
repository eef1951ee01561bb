"""Chat models that reply from a memory."""

import os

from langchain_core.language_models import BaseChatModel

from lemon_agent.errors import needs_extra

__all__ = ["load_generator"]

_DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def load_generator(spec: str | os.PathLike[str] | None = None) -> BaseChatModel:
    """The default local model, a Hugging Face model's name or folder, or a server's URL.

    A server is anything that speaks OpenAI's API, as vLLM does, and serves one model.
    """
    name = os.fspath(spec or _DEFAULT_MODEL)
    with needs_extra("chat"):
        if "://" in name:
            from lemon_agent.generator.served import served_model

            return served_model(name)
        from lemon_agent.generator.local import LocalChatModel

        return LocalChatModel.load(name)
