"""Text to hidden states and vectors."""

import threading
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from lemon_agent.core.rows import Array
from lemon_agent.models.backbone import CHECKPOINT, SKETCH, Backbone
from lemon_agent.models.recent import Recent
from lemon_agent.models.table import Table
from lemon_agent.settings import CACHED_ENCODING_TOKENS, CACHED_OPENING_TOKENS

OPENING_TOKENS = 64
_SLOW_FUSIONS = ["SkipLayerNormFusion"]  # it is slower than the two steps that it joins


class Graph:
    """An ONNX graph, called on one example. Unbatched, int8 results depend on it alone.

    Of the inputs that it is offered, it takes those that it was trained with.
    """

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # A second thread gains a fifth on an idle machine, and halves the speed on a busy one.
        options.intra_op_num_threads = 1
        # Each graph would keep the memory of its longest text, and a plan for every length.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self.session = onnxruntime.InferenceSession(
            path, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOW_FUSIONS
        )
        self.inputs: list[str] = [given.name for given in self.session.get_inputs()]

    def __call__(self, **inputs: Array) -> list[Array]:
        batch = {name: inputs[name][None] for name in self.inputs}
        return [output[0] for output in self.session.run(None, batch)]


class Encoding:
    """A text on its way through the backbone. It goes only as far as it is asked to."""

    def __init__(self, encoder: "Encoder", text: str) -> None:
        tokens = encoder.tokenizer.encode(text)
        self.ids: list[int] = tokens.ids
        self.offsets: list[tuple[int, int]] = tokens.offsets
        self._encoder = encoder
        self._outputs: dict[int, Array] = {}
        self._locks = [threading.Lock() for _ in encoder.stages]

    def states(self, layer: int) -> Array:
        """A row for each token, at one of the encoder's `layers`."""
        return self._output(self._encoder.layers.index(layer))

    @property
    def vector(self) -> Array:
        """The mean of the last layer, of length one."""
        return self._output(len(self._encoder.layers))

    def _output(self, stage: int) -> Array:
        with self._locks[stage]:  # of two threads that need a stage, one runs it
            if stage not in self._outputs:
                self._outputs[stage] = self._run(stage)
            return self._outputs[stage]

    def _run(self, stage: int) -> Array:
        graph = self._encoder.stages[stage]
        states = self._output(stage - 1) if stage else self._encoder.embed(self.ids)
        # Later stages also take the embeddings, but for their shape alone.
        [states] = graph(**dict.fromkeys(graph.inputs, states))
        if graph is not self._encoder.stages[-1]:
            return states
        mean = states.mean(axis=0)
        return mean / np.linalg.norm(mean)


class Opening(NamedTuple):
    """A text's first tokens at one layer: small enough to keep for hundreds of facts."""

    ids: list[int]
    states: Array


class Encoder:
    """The frozen backbone, cut into stages at `layers`, where trained tops branch off."""

    def __init__(self, backbone: Backbone, layers: Iterable[int]) -> None:
        self.layers, self._folder = sorted(layers), backbone.folder
        self.stages = [Graph(path) for path in backbone.stages(self.layers)]
        self.tokenizer = backbone.tokenizer()
        table = self.stages[0].session.get_modelmeta().custom_metadata_map["word_embeddings"]
        self._embeddings = Table(backbone.file(CHECKPOINT), table)
        self.encode = Recent(partial(Encoding, self), _tokens, CACHED_ENCODING_TOKENS)
        self.opening = Recent(self._opening, _tokens, CACHED_OPENING_TOKENS)

    def embed(self, ids: Iterable[int]) -> Array:
        return np.concatenate(list(map(self._embeddings.row, ids)), dtype=np.float32)

    def sketch(self, text: str) -> Array:
        """A guess at a text's vector from its tokens alone, by a linear map of their `bag`."""
        if self._sketch_map is None:
            return self.encode(text).vector
        guess = np.vecdot(self._sketch_map, self.bag(text))
        return guess / np.linalg.norm(guess)

    def bag(self, text: str) -> Array:
        """The direction of its tokens' embeddings together, and then a 1."""
        ids = np.array(self.tokenizer.encode(text).ids)
        weights = np.log(ids + 2)  # the lower a token's id, the commoner it is
        total = (weights[:, None] * self.embed(ids.tolist())).sum(axis=0)
        return np.append(total / np.linalg.norm(total), 1).astype(np.float32)

    @cached_property
    def _sketch_map(self) -> Array | None:
        path = self._folder / SKETCH
        return np.load(path).astype(np.float32) if path.exists() else None

    def _opening(self, text: str, layer: int) -> Opening:
        whole = self.encode(text)
        return Opening(whole.ids[:OPENING_TOKENS], whole.states(layer)[:OPENING_TOKENS].copy())


def _tokens(text: Encoding | Opening) -> int:
    return len(text.ids)
