"""`lemon-lab export` and `lemon-lab serve`: a trained generator on vLLM."""

import argparse
import os
import shlex
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from eval_lab.seam.plumbing import ModelError, needs_extra
from lemon_agent import LemonError

if TYPE_CHECKING:
    from eval_lab.seam.generator import Saved

_NO_REPORTS = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}


def add_export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("generator", help="lemon-360m, lemon-135m or a trained generator's folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(command=_export)


def add_serve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", help="as `lemon-lab export` wrote it")
    parser.add_argument("--config", type=Path, help="vLLM's own, such as configs/vllm-gpu.yaml")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.add_argument("--print", action="store_true", help="print the command, and do not run it")
    parser.set_defaults(command=_serve)


def _export(args: argparse.Namespace) -> None:
    saved = _servable(args.generator)
    with needs_extra("lab"):
        from eval_lab.training.generator_export import export
    export(saved, args.out)
    print(f"Wrote {args.out}. Serve it with: lemon-lab serve {shlex.quote(str(args.out))}")


def _serve(args: argparse.Namespace) -> None:
    if (saved := _servable(args.folder)).is_adapter:
        raise ModelError(f"{args.folder} is an adapter; run `lemon-lab export` on it first")
    command = ["vllm", "serve", str(saved.folder.resolve())]
    command += ["--served-model-name", saved.served_name]
    command += ["--host", args.host, "--port", str(args.port)]
    if saved.card.prompt.role_embed:
        command += ["--enable-prompt-embeds"]
    if args.config:
        command += ["--config", str(args.config.resolve(strict=True))]

    line = shlex.join([*map("=".join, _NO_REPORTS.items()), *command])
    if args.print:
        print(line)
    elif shutil.which("vllm"):
        os.execvpe("vllm", command, os.environ | _NO_REPORTS)
    else:
        raise LemonError(f"vllm is not on the PATH. In an environment of its own, run: {line}")


def _servable(name: str) -> "Saved":
    from eval_lab.seam.generator import Saved  # LangChain is slow to import

    if not (saved := Saved.find(name)):
        raise ModelError(f"{name} is not a trained generator: it has no generator.json")
    if saved.card.prompt.bidirectional:
        raise ModelError(
            f"{name} was trained with bidirectional attention over the context, and vLLM's is "
            "always causal. Run it locally, or train it again with bidirectional: false."
        )
    return saved
