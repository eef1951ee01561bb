"""A folder of trained parts: for each, `NAME.json` and its graphs `NAME-*.onnx`."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lemon_agent.core.rows import Array
from lemon_agent.errors import LemonError, ModelError
from lemon_agent.models.backbone import GRAPH, Backbone
from lemon_agent.models.encoder import Encoder, Graph

SHIPPED = Path(__file__).resolve().parent.parent / "weights"
PARTS = ("reader", "extractor", "matcher", "reviser")
FORMAT = 1

_loading = threading.Lock()


@contextmanager
def _reported(what: object) -> Iterator[None]:
    try:
        yield
    except LemonError:
        raise
    except Exception as error:  # onnxruntime, tokenizers and safetensors share no base class
        raise ModelError(f"cannot load {what}: {error}") from error


class Part:
    """One trained part. Its graphs and its backbone load when first used."""

    def __init__(self, name: str, folder: Path, siblings: dict[str, "Part"]) -> None:
        self.name, self.is_shipped = name, folder == SHIPPED
        self._prefix, self._siblings = folder / name, siblings
        with _reported(path := folder / f"{name}.json"):
            self.spec: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
            if self.spec["format"] > FORMAT:
                raise ModelError(f"{path} is from a newer release; upgrade lemon-agent")
            self.layer: int = self.spec["layer"]
            self.backbone = Backbone.within(SHIPPED, self.spec["backbone"])
            if ((own := Backbone.within(folder, self.backbone.name)).folder / GRAPH).exists():
                self.backbone = own
        self._graphs: dict[str, Graph] = {}

    @cached_property
    def encoder(self) -> Encoder:
        sharing = [part for part in self._siblings.values() if part.backbone == self.backbone]
        with _loading, _reported(self.backbone.name):
            return _encoder(self.backbone, frozenset(part.layer for part in sharing))

    def graph(self, name: str) -> Graph:
        if name not in self._graphs:
            with _reported(path := self.graph_path(name)):
                self._graphs[name] = Graph(path)
        return self._graphs[name]

    def arrays(self, name: str) -> dict[str, Array]:
        with _reported(path := Path(f"{self._prefix}-{name}.npz")), np.load(path) as arrays:
            return dict(arrays)

    def graph_path(self, name: str) -> Path:
        return Path(f"{self._prefix}-{name}.onnx")


_encoder = cache(Encoder)


def load_parts(folder: Path | None) -> dict[str, Part]:
    """The parts in `folder`, and the shipped ones for those it lacks."""
    folder = (folder or SHIPPED).expanduser().resolve()
    own = [path for name in PARTS if (path := folder / f"{name}.json").exists()]
    if not own:
        raise ModelError(
            f"{folder} holds no trained part ({', '.join(f'{name}.json' for name in PARTS)})"
        )
    return _parts(folder, tuple((path.stem, path.stat().st_mtime_ns) for path in own))


@cache
def _parts(folder: Path, versions: tuple[tuple[str, int], ...]) -> dict[str, Part]:
    parts: dict[str, Part] = {}
    for name in PARTS:
        parts[name] = Part(name, folder if name in dict(versions) else SHIPPED, parts)
    return parts
