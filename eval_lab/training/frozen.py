"""The frozen part of a backbone, run batch by batch, for data that differs in every epoch."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from eval_lab.training.config import TopConfig
from eval_lab.training.trunk import load_backbone, run_layers

HIDDEN = -1e4  # added to the score of what must not be attended to


@lru_cache(400_000)
def tokenised(backbone: str, text: str) -> Any:
    return load_backbone(backbone)[1].encode(text)


@torch.no_grad()
def frozen_states(top: TopConfig, ids: Tensor, texts: Tensor) -> Tensor:
    """The states below `top`. A row holds several `texts`, which cross those layers each alone."""
    model = load_backbone(top.backbone)[0]
    together = texts[:, :, None] == texts[:, None, :]
    first = getattr(model.embeddings, "padding_idx", -1) + 1  # RoBERTa counts from past it
    positions = together.tril(-1).sum(dim=2) + first
    bias = ~together[:, None] * HIDDEN
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):  # with no gradient, it is fast
        return run_layers(top.backbone, top.layer, ids, bias, positions)
