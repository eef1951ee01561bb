"""Text to hidden states and vectors."""

from collections.abc import Iterable
from functools import lru_cache, partial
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


class Graph:
    """An ONNX graph, called on one example. Unbatched, int8 results depend on it alone."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # A second thread gains a fifth on an idle machine, and halves the speed on a busy one.
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.inputs: list[str] = [given.name for given in self.session.get_inputs()]

    def __call__(self, **inputs: Array) -> list[Array]:
        batch = {name: values[None] for name, values in inputs.items()}
        return [output[0] for output in self.session.run(None, batch)]


def configured(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # a typed "</s>" is text
    return tokenizer


class Encoding:
    """A text on its way through the backbone. It goes only as far as it is asked to."""

    def __init__(self, encoder: "Encoder", text: str) -> None:
        tokens = encoder.tokenizer.encode(text)
        self.ids: list[int] = tokens.ids
        self.offsets: list[tuple[int, int]] = tokens.offsets
        self._encoder = encoder
        self._states: dict[int, Array] = {}
        self._vector: Array | None = None

    def states(self, layer: int) -> Array:
        """A row for each token, at one of the encoder's `layers`."""
        if layer not in self._states:
            self._states[layer] = self._through(self._encoder.layers.index(layer))
        return self._states[layer]

    @property  # not cached_property, which in Python 3.11 locks all instances at once
    def vector(self) -> Array:
        """The mean of the last layer, of length one."""
        if self._vector is None:
            mean = self._through(len(self._encoder.layers)).mean(axis=0)
            self._vector = mean / np.linalg.norm(mean)
        return self._vector

    def _through(self, stage: int) -> Array:
        encoder = self._encoder
        states = self.states(encoder.layers[stage - 1]) if stage else encoder.embed(self.ids)
        # Later stages also take the embeddings, but for their shape alone.
        return encoder.stages[stage](**dict.fromkeys(encoder.stages[stage].inputs, states))[0]


class Encoder:
    """The frozen backbone, cut into stages at `layers`, where trained tops branch off."""

    def __init__(self, backbone: Backbone, layers: Iterable[int]) -> None:
        self.layers = sorted(layers)
        self.stages = [Graph(path) for path in backbone.stages(self.layers)]
        self.tokenizer = configured(Tokenizer.from_file(str(backbone.file(TOKENIZER))))
        # The embedding table is most of the model, so its rows stay on disk until needed.
        table = self.stages[0].session.get_modelmeta().custom_metadata_map["word_embeddings"]
        self._checkpoint = safe_open(backbone.file(CHECKPOINT), framework="numpy")
        self._embeddings = self._checkpoint.get_slice(table)
        self.encode = lru_cache(CACHED_ENCODINGS)(partial(Encoding, self))

    def embed(self, ids: Iterable[int]) -> Array:
        rows = [self._embeddings[token : token + 1] for token in ids]
        return np.concatenate(rows, dtype=np.float32)
