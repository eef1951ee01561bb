"""Reads an exported int8 graph back into its module, to go on training from shipped weights."""

from pathlib import Path

import onnx
import torch
from torch import nn


def load_graph(module: nn.Module, path: Path, prefix: str = "") -> None:
    """Fill the parameters of `module` whose names start with `prefix`."""
    graph = onnx.load(path).graph
    tensors = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    # The exporter drops a matrix's name, but the bias that is added to its product keeps its own.
    matrices: dict[str, torch.Tensor] = {}
    for node in graph.node:
        if node.op_type == "MatMulInteger":
            name = node.input[1].removesuffix("_quantized")
            values = tensors[node.input[1]].float() - tensors[f"{name}_zero_point"]
            matrices[node.output[0]] = (values * tensors[f"{name}_scale"]).T
        elif node.op_type in ("Cast", "Mul") and node.input[0] in matrices:
            matrices[node.output[0]] = matrices[node.input[0]]
        elif node.op_type == "Add" and node.input[0] in matrices:
            tensors[node.input[1].removesuffix("bias") + "weight"] = matrices[node.input[0]]
    with torch.no_grad():
        for name, parameter in module.named_parameters():
            if name.startswith(prefix):
                if name not in tensors or tensors[name].shape != parameter.shape:
                    raise ValueError(f"{path} has no {name} of this shape to start from")
                parameter.copy_(tensors[name])
