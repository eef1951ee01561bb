"""Chat models that reply from a memory."""

import os
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from lemon_agent.errors import ModelError, needs_extra

__all__ = ["load_generator"]

_DEFAULT = "lemon-360m"


def load_generator(
    spec: str | os.PathLike[str] | None = None, *, url: str | None = None
) -> BaseChatModel:
    """A streaming chat model: the default generator, or the one that `spec` names.

    Args:
        spec: `lemon-360m`, `lemon-135m` or a trained generator's folder; a Hugging Face instruct
            model; LangChain's `provider:model`; or the URL of a server that has one model.
        url: An OpenAI-compatible server, such as vLLM, on which `spec` runs.
    """
    name = os.fspath(spec) if spec else None
    if name and not url and "://" in name:
        name, url = None, name
    if name and not url and ":" in name and not Path(name).exists():
        return _from_provider(name)
    with needs_extra("chat"):
        if url:
            from lemon_agent.generator.served import served_model

            return served_model(url, name)
        from lemon_agent.generator.local import LocalChatModel

        return LocalChatModel.load(name or _DEFAULT)


def _from_provider(name: str) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    try:
        return init_chat_model(name)
    except Exception as error:  # each provider has errors of its own
        raise ModelError(f"cannot start {name}: {error}") from error
