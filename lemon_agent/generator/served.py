"""A model behind an OpenAI-compatible URL: our generator on vLLM, or any other."""

import os

import openai
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from lemon_agent.errors import ModelError
from lemon_agent.generator.saved import SERVED_PREFIX, SHIPPED, Saved

_TIMEOUT_SECONDS = 120


def served_model(url: str, name: str | None = None) -> BaseChatModel:
    """`name` is one of the server's models, or a generator's folder. With none, its only model."""
    key = SecretStr(os.environ.get("OPENAI_API_KEY") or "none")
    if name and not name.startswith(SERVED_PREFIX) and not Saved.find(name):
        return ChatOpenAI(model=name, base_url=url, api_key=key, timeout=_TIMEOUT_SECONDS)

    folders = _listed(url, key)
    if name is None:
        if len(folders) != 1:
            names = ", ".join(list(folders)[:20])
            raise ModelError(f"{url} serves {len(folders)} models; name one: {names}")
        [name] = folders
        if not name.startswith(SERVED_PREFIX):
            return served_model(url, name)

    from lemon_agent.generator.vllm import VLLMChatModel  # needs torch

    return VLLMChatModel.load(_local_copy(name, folders, url), url, key)


def _listed(url: str, key: SecretStr) -> dict[str, str]:
    """The server's models, and the folder that each was loaded from."""
    try:
        with openai.OpenAI(
            base_url=url, api_key=key.get_secret_value(), timeout=10, max_retries=0
        ) as client:
            return {model.id: str(getattr(model, "root", "")) for model in client.models.list()}
    except openai.OpenAIError as error:
        raise ModelError(
            f"cannot list the models at {url} (it usually ends in /v1): {error}"
        ) from error


def _local_copy(name: str, folders: dict[str, str], url: str) -> Saved:
    """The very generator that is served: embeddings of another width would kill the server."""
    if saved := Saved.find(name):
        if saved.served_name not in folders:
            raise ModelError(f"{url} does not serve {name}; it has {', '.join(folders)}")
        return saved
    for place in [*map(str, SHIPPED.glob("*")), folders.get(name, "")]:
        if (saved := Saved.find(place)) and saved.served_name == name and name in folders:
            return saved
    raise ModelError(
        f"to talk to {name} at {url}, this machine needs a copy of that generator's folder; "
        "name it as the model, beside the URL"
    )
