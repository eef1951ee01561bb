"""A model behind an OpenAI-compatible URL."""

import os

import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from lemon_agent.errors import ModelError

_TIMEOUT_SECONDS = 120


def served_model(url: str, name: str | None = None) -> ChatOpenAI:
    """With no `name`, the server's only model."""
    key = os.environ.get("OPENAI_API_KEY") or "none"
    if name is None:
        try:
            with openai.OpenAI(base_url=url, api_key=key, timeout=10, max_retries=0) as client:
                names = [model.id for model in client.models.list()]
        except openai.OpenAIError as error:
            raise ModelError(
                f"cannot list the models at {url} (it usually ends in /v1): {error}"
            ) from error
        if len(names) != 1:
            raise ModelError(f"{url} serves {len(names)} models; name one: {', '.join(names[:20])}")
        [name] = names
    return ChatOpenAI(model=name, base_url=url, api_key=SecretStr(key), timeout=_TIMEOUT_SECONDS)
