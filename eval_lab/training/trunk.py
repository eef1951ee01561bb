"""The frozen part of a backbone. Each text crosses it once, and the result is kept on disk."""

import pickle
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from eval_lab.seam.memory import Array, configured, digest
from eval_lab.seam.plumbing import ModelError

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_BATCH = 64


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    states: Array


@cache
def load_backbone(name: str) -> tuple[Any, Any]:
    """A BERT-style model and its tokenizer."""
    try:
        model = AutoModel.from_pretrained(
            name, dtype=torch.float32, attention_probs_dropout_prob=0.0
        )
        tokenizer = configured(AutoTokenizer.from_pretrained(name).backend_tokenizer)
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"cannot load the backbone {name}: {error}".splitlines()[0]) from error
    return model.eval().requires_grad_(False), tokenizer


def padded(rows: Sequence[Array], value: int = 0) -> Tensor:
    batch = pad_sequence([torch.tensor(row) for row in rows], True, value).to(DEVICE)
    return batch.float() if batch.is_floating_point() else batch


def attention_bias(mask: Tensor) -> Tensor:
    return (mask[:, None, None, :].float() - 1) * 1e4


def run_layers(
    backbone: str, count: int | None, ids: Tensor, bias: Tensor, positions: Tensor | None = None
) -> Tensor:
    """The states after the first `count` layers, or after them all."""
    model = load_backbone(backbone)[0].to(DEVICE)
    words = model.get_input_embeddings()(ids)
    states = model.embeddings(inputs_embeds=words, position_ids=positions)
    for layer in model.encoder.layer[:count]:
        states = layer(states, bias)
    return states


class Trunk:
    def __init__(self, backbone: str, layer: int | None, folder: Path) -> None:
        """With no `layer`, the whole backbone runs and gives only its sentence vector."""
        self._backbone, self._layer = backbone, layer
        self._path = folder / f"trunk-{digest(backbone, layer)}.pickle"
        self._known: dict[str, Tokens] = {}
        if self._path.exists():
            self._known = pickle.loads(self._path.read_bytes())

    def __getitem__(self, text: str) -> Tokens:
        return self._known[text]

    def vectors(self, texts: Iterable[str]) -> Tensor:
        return torch.tensor(np.array([self[text].states for text in texts])).float().to(DEVICE)

    @torch.no_grad()
    def encode(self, texts: Iterable[str]) -> "Trunk":
        if not (missing := sorted(set(texts) - self._known.keys())):
            return self
        _, tokenizer = load_backbone(self._backbone)
        jobs = sorted(
            zip(missing, tokenizer.encode_batch(missing), strict=True), key=lambda j: len(j[1])
        )
        for start in tqdm(range(0, len(jobs), _BATCH), desc="trunk", mininterval=2):
            batch = jobs[start : start + _BATCH]
            mask = padded([np.ones(len(tokens)) for _, tokens in batch])
            ids = padded([np.array(tokens.ids) for _, tokens in batch])
            states = run_layers(self._backbone, self._layer, ids, attention_bias(mask))
            if self._layer is None:
                states = torch.nn.functional.normalize((states * mask[..., None]).sum(dim=1))
            for (text, tokens), row in zip(batch, states.half().cpu().numpy(), strict=True):
                kept = row if self._layer is None else row[: len(tokens)].copy()
                self._known[text] = Tokens(tokens.ids, tokens.offsets, kept)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        with draft.open("wb") as file:
            pickle.dump(self._known, file)
        draft.replace(self._path)
        return self
