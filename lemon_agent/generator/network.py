"""A Hugging Face causal model, with the paper's role embeddings and attention."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from lemon_agent.errors import ModelError
from lemon_agent.generator.prompt import Prompt, PromptFormat, Role
from lemon_agent.generator.saved import ROLES, Saved


@contextmanager
def _reported(name: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, safetensors and torch share no base class
        cause = str(error).partition("\n")[0]
        raise ModelError(f"cannot download or load the model {name}: {cause}") from error


def load_pretrained(name: str, dtype: str | None = None) -> tuple[Any, Any]:
    """A model and its tokenizer: as published with a GPU, and otherwise in float32."""
    dtype = dtype or ("auto" if torch.cuda.is_available() else "float32")

    def load(**options: bool) -> tuple[Any, Any]:
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        # transformers looks for an adapter by options of its own.
        settings = {"dtype": dtype, "adapter_kwargs": dict(options), **options}
        return AutoModelForCausalLM.from_pretrained(name, **settings), tokenizer

    with _reported(name):
        try:
            return load(local_files_only=True)  # once cached, the hub is left alone
        except (OSError, ValueError):
            return load()


class RoleEmbedding(nn.Embedding):
    """Added to each token's embedding.

    The bot's is the origin and stays zero. A reply's tokens are all the bot's, so any decoder,
    vLLM's too, can carry on from a prompt without knowing of roles.
    """

    def __init__(self, width: int) -> None:
        super().__init__(len(Role), width, padding_idx=Role.BOT.value)
        nn.init.zeros_(self.weight)

    def restore(self, saved: Saved) -> Self:
        with _reported(saved.folder):
            self.load_state_dict(load_file(saved.folder / ROLES))
        return self

    def added_to(self, words: Tensor, roles: Tensor) -> Tensor:
        return words + self(roles).to(words.dtype)


class Network(nn.Module):
    def __init__(self, model: Any, tokenizer: Any, format: PromptFormat | None = None) -> None:
        """With no `format`, the model as it was published."""
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.roles = RoleEmbedding(model.get_input_embeddings().embedding_dim)
        self.roles.requires_grad_(bool(format and format.role_embed))
        self._bidirectional = bool(format and format.bidirectional)
        if format:
            # Its maker's penalties and cut-offs would make local replies differ from served ones.
            end = tokenizer.eos_token_id
            model.generation_config = GenerationConfig(eos_token_id=end, pad_token_id=end)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        model, tokenizer = load_pretrained(saved.model_source)
        if saved.is_adapter:
            from peft import PeftModel  # slow to import

            with _reported(saved.folder):
                model = PeftModel.from_pretrained(model, saved.folder).merge_and_unload()
        network = cls(model, tokenizer, saved.card.prompt)
        network.roles.restore(saved)
        return network

    def ready(self) -> Self:
        return self.eval().to("cuda" if torch.cuda.is_available() else "cpu")

    def forward(self, examples: Sequence[Prompt]) -> Tensor:
        """For each example, the summed negative log-likelihood of its scored tokens."""
        ids = self._padded([example.ids for example in examples])[:, 1:]
        scored = self._padded([example.scored for example in examples])[:, 1:]
        positions = scored.any(dim=0).nonzero()[:, 0]
        inputs = self._inputs(examples, [example.scored.index(True) - 1 for example in examples])
        logits = self.model(**inputs, logits_to_keep=positions, use_cache=False).logits
        ids, scored = ids[:, positions], scored[:, positions]
        losses = nn.functional.cross_entropy(logits[scored].float(), ids[scored], reduction="none")
        return losses.new_zeros(len(examples)).index_add(0, scored.nonzero()[:, 0], losses)

    @torch.no_grad()
    def generate(self, prompts: Sequence[Prompt], **options: Any) -> Tensor:
        """The new tokens. We read each prompt up to its last token, and the model carries on."""
        heads = [Prompt(prompt.ids[:-1], prompt.roles[:-1]) for prompt in prompts]
        inputs = self._inputs(heads, [len(head) for head in heads])
        cache = self.model(**inputs, logits_to_keep=1, use_cache=True).cache
        ids = self._padded([prompt.ids for prompt in prompts])
        mask = self._padded([[1] * len(prompt) for prompt in prompts])
        output = self.model.generate(ids, attention_mask=mask, cache=cache, **options)
        return output[:, ids.shape[1] :]

    def _inputs(self, prompts: Sequence[Prompt], context_lengths: list[int]) -> dict[str, Tensor]:
        words = self.model.get_input_embeddings()(self._padded([p.ids for p in prompts]))
        mask = self._padded([[1] * len(prompt) for prompt in prompts])
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
        if self._bidirectional:
            in_context = positions < positions.new_tensor(context_lengths)[:, None]
            earlier = positions[:, None, :] <= positions[:, :, None]
            seen = (earlier | in_context[:, None, :]) & mask.bool()[:, None, :]
            mask = (~seen[:, None]).to(words.dtype) * torch.finfo(words.dtype).min
        return {
            "inputs_embeds": self.roles.added_to(words, self._padded([p.roles for p in prompts])),
            "attention_mask": mask,
            "position_ids": positions,
        }

    def _padded(self, rows: Sequence[Sequence[int]]) -> Tensor:
        batch = pad_sequence([torch.tensor(row) for row in rows], True, padding_side="left")
        return batch.to(self.roles.weight.device)
