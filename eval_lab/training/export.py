"""Writes trained modules into a weights folder, in the form that `lemon_agent.models` loads."""

import inspect
import json
import logging
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn

from eval_lab.seam.export import TRANSPOSED, quantise
from eval_lab.seam.memory import (
    CHECKPOINT,
    FORMAT,
    GRAPH,
    MAX_TOKENS,
    SHIPPED,
    TOKENIZER,
    Backbone,
    Part,
)
from eval_lab.training.config import TopConfig
from eval_lab.training.trunk import load_backbone

_TOKENS = torch.export.Dim("tokens", max=MAX_TOKENS)
_EARLIER = torch.export.Dim("earlier_tokens", max=MAX_TOKENS)
_DYNAMIC_AXES = {
    "embeddings": {1: _TOKENS},
    "states": {1: _TOKENS},
    "segments": {1: _TOKENS},
    "earlier": {1: _EARLIER},
    "earlier_segments": {1: _EARLIER},
    "turns_back": {1: _EARLIER},
    "members": {1: torch.export.Dim("clauses"), 2: _TOKENS},
    "vector": None,
    "other": None,
    "stored": None,
}


@contextmanager
def staged_part(
    name: str, top: TopConfig, graphs: dict[str, nn.Module], out: Path
) -> Iterator[Part]:
    """The part as users will run it, to calibrate through its `spec`. Then it moves to `out`."""
    width = load_backbone(top.backbone)[0].config.hidden_size
    out.mkdir(parents=True, exist_ok=True)
    if not any((Backbone.within(f, top.backbone).folder / GRAPH).exists() for f in (SHIPPED, out)):
        export_backbone(Backbone.within(out, top.backbone))
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        stage = Path(scratch)
        for graph, module in graphs.items():
            write_graph(module, width, stage / f"{name}-{graph}.onnx")
        if (out / "backbones").exists():
            (stage / "backbones").symlink_to((out / "backbones").resolve())
        spec = {"format": FORMAT, "backbone": top.backbone, "width": width, "layer": top.layer}
        (spec_path := stage / f"{name}.json").write_text(json.dumps(spec))
        siblings: dict[str, Part] = {}
        yield siblings.setdefault(name, Part(name, stage, siblings))
        text = json.dumps(siblings[name].spec, indent=1, ensure_ascii=False)
        spec_path.write_text(text + "\n", encoding="utf-8")
        for path in [*stage.glob("*.onnx"), spec_path]:
            shutil.move(path, out / path.name)


def write_graph(module: nn.Module, width: int, path: Path) -> None:
    onnx.save(_trace(module, width), path)
    quantise(path)


class _AllLayers(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, embeddings: Tensor) -> tuple[Tensor, ...]:
        states = [self.model.embeddings(inputs_embeds=embeddings)]
        for layer in self.model.encoder.layer:
            states.append(layer(states[-1]))
        return tuple(states)


def export_backbone(backbone: Backbone) -> None:
    """Write the stripped graph, with the checkpoint and tokenizer that fill it.

    Delete those two where the hub has them under the same tensor names, and they are downloaded.
    """
    model, tokenizer = load_backbone(backbone.name)
    # From this version on, attention is one operator.
    graph = _trace(_AllLayers(model), model.config.hidden_size, opset_version=23)
    tensors = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    sources = {**tensors, **{name + TRANSPOSED: tensor.T for name, tensor in tensors.items()}}
    for initializer in graph.graph.initializer:
        values = onnx.numpy_helper.to_array(initializer)
        if source := next((n for n, t in sources.items() if np.array_equal(t, values)), None):
            initializer.doc_string = source
            initializer.ClearField("raw_data")
    table = next(name for name in tensors if name.endswith("word_embeddings.weight"))
    onnx.helper.set_model_props(graph, {"word_embeddings": table})

    backbone.folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, backbone.folder / CHECKPOINT)
    tokenizer.save(str(backbone.folder / TOKENIZER))
    onnx.save(graph, backbone.folder / GRAPH)


def _trace(module: nn.Module, width: int, **options: Any) -> onnx.ModelProto:
    examples = {
        "embeddings": torch.zeros(1, 9, width),
        "states": torch.zeros(1, 9, width),
        "segments": torch.zeros(1, 9, dtype=torch.int64),
        "earlier": torch.zeros(1, 7, width),
        "earlier_segments": torch.zeros(1, 7, dtype=torch.int64),
        "turns_back": torch.ones(1, 7, dtype=torch.int64),
        "members": torch.ones(1, 3, 9),
        "vector": torch.ones(1, width),
        "other": torch.ones(1, width),
        "stored": torch.ones(1, 2, width),
    }
    names = list(inspect.signature(module.forward).parameters)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            module.cpu().eval(),
            tuple(examples[name] for name in names),
            input_names=names,
            dynamic_shapes=[_DYNAMIC_AXES[name] for name in names],
            verbose=False,
            **options,
        )
    model = program.model_proto
    # The exporter's notes hold local paths, and its shapes upset the quantiser.
    graph = model.graph
    for item in [graph, *graph.node, *graph.initializer, *graph.input, *graph.output]:
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model
