"""Writes a generator's folder: after training, and whole for vLLM."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peft import get_peft_model_state_dict
from safetensors.torch import save_file

from eval_lab.training.config import GeneratorConfig
from lemon_agent.generator.network import Network
from lemon_agent.generator.saved import ADAPTER, ADAPTER_CONFIG, CARD, ROLES, Card, Saved


def save(network: Network, config: GeneratorConfig, tokens: int, out: Path) -> None:
    with _staged(out) as stage:
        if config.lora:
            adapter = get_peft_model_state_dict(network.model, save_embedding_layers=False)
            save_file({name: tensor.half() for name, tensor in adapter.items()}, stage / ADAPTER)
            network.model.active_peft_config.save_pretrained(stage)
        else:
            network.model.save_pretrained(stage)
            network.tokenizer.save_pretrained(stage)
        save_file(network.roles.state_dict(), stage / ROLES)

        trained = hashlib.sha256(config.model_dump_json().encode())
        for path in sorted(stage.glob("*.safetensors")):
            with path.open("rb") as file:
                trained.update(hashlib.file_digest(file, "sha256").digest())
        card = Card(
            id=trained.hexdigest()[:12],
            base=str(base.resolve()) if (base := Path(config.model)).is_dir() else config.model,
            prompt=config.prompt,
            trained_tokens=tokens,
        )
        (stage / CARD).write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def export(saved: Saved, out: Path) -> None:
    """The adapter merged into its model. The folder also loads locally, and feeds a client."""
    if out.resolve() == saved.folder.resolve():
        raise ValueError("export to another folder than the generator's own")
    network = Network.load(saved)
    with _staged(out) as stage:
        network.model.save_pretrained(stage)
        network.tokenizer.save_pretrained(stage)
        for name in (CARD, ROLES):
            shutil.copyfile(saved.folder / name, stage / name)


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    """The card moves in last, so that a folder with one is whole."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        yield Path(scratch)
        for stale in (CARD, ADAPTER_CONFIG):
            (out / stale).unlink(missing_ok=True)
        for path in sorted(Path(scratch).iterdir(), key=lambda path: path.name == CARD):
            path.replace(out / path.name)
