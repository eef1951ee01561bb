"""Text to hidden states and vectors."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from lemon_agent.models.backbone import CHECKPOINT, TOKENIZER, Backbone
from lemon_agent.settings import CACHED_ENCODINGS

Array = NDArray[Any]

MAX_TOKENS = 500


@dataclass(frozen=True)
class Encoding:
    ids: list[int]
    offsets: list[tuple[int, int]]
    states: dict[int, Array]  # by layer: (tokens, width)
    vector: Array  # the mean of the last layer, of length one


class Graph:
    """An ONNX graph, called on one example. Unbatched, int8 results depend on it alone."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # One message is too small to share out; callers' own threads use the other cores.
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def __call__(self, **inputs: Array) -> list[Array]:
        batch = {name: values[None] for name, values in inputs.items()}
        return [output[0] for output in self.session.run(None, batch)]


def configured(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # a typed "</s>" is text
    return tokenizer


class Encoder:
    """The frozen backbone. It keeps the states of `layers`, where trained tops branch off."""

    def __init__(self, backbone: Backbone, layers: Iterable[int]) -> None:
        self._layers = tuple(layers)
        self._graph = Graph(backbone.prepared_graph())
        self._tokenizer = configured(Tokenizer.from_file(str(backbone.file(TOKENIZER))))
        # The embedding table is most of the model, so its rows stay on disk until needed.
        table = self._graph.session.get_modelmeta().custom_metadata_map["word_embeddings"]
        self._checkpoint = safe_open(backbone.file(CHECKPOINT), framework="numpy")
        self._embeddings = self._checkpoint.get_slice(table)
        self.encode = lru_cache(CACHED_ENCODINGS)(self._encode)

    def _encode(self, text: str) -> Encoding:
        tokens = self._tokenizer.encode(text)
        rows = [self._embeddings[token : token + 1] for token in tokens.ids]
        states = self._graph(embeddings=np.concatenate(rows, dtype=np.float32))
        mean = states[-1].mean(axis=0)
        kept = {layer: states[layer] for layer in self._layers}
        return Encoding(tokens.ids, tokens.offsets, kept, mean / np.linalg.norm(mean))
