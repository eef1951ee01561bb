"""The frozen part of a backbone, run batch by batch, for data that differs in every epoch."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from eval_lab.training.config import TopConfig
from eval_lab.training.trunk import DEVICE, load_backbone

HIDDEN = -1e4  # added to the score of what must not be attended to


@lru_cache(400_000)
def tokenised(backbone: str, text: str) -> Any:
    return load_backbone(backbone)[1].encode(text)


@torch.no_grad()
def frozen_states(top: TopConfig, ids: Tensor, texts: Tensor) -> Tensor:
    """The states below `top`. A row holds several `texts`, which cross those layers each alone."""
    model = load_backbone(top.backbone)[0].to(DEVICE)
    together = texts[:, :, None] == texts[:, None, :]
    first = getattr(model.embeddings, "padding_idx", -1) + 1  # RoBERTa counts from past it
    positions = together.tril(-1).sum(dim=2) + first
    words = model.get_input_embeddings()(ids)
    states = model.embeddings(inputs_embeds=words, position_ids=positions)
    bias = ~together[:, None] * HIDDEN
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):  # with no gradient, it is fast
        for layer in model.encoder.layer[: top.layer]:
            states = layer(states, bias)
    return states
