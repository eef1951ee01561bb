"""`lemon-lab`."""

import argparse
import importlib
import json
from collections.abc import Sequence
from pathlib import Path

from eval_lab.benchmarks.harness import Bench
from eval_lab.benchmarks.registry import BENCHMARKS
from eval_lab.datasets import convai2, download, dulemon, msc
from eval_lab.datasets.dialogue import from_chat_log, statistics
from eval_lab.tables import markdown
from lemon_agent.console import run
from lemon_agent.errors import needs_extra
from lemon_agent.models.weights import PARTS

_DIALOGUE_SETS = {"dulemon": dulemon.read, "msc": msc.read, "convai2": convai2.read}


def main(argv: Sequence[str] | None = None) -> int:
    return run(_parser(), argv)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lemon-lab", description="Data, training and benchmarks.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--data",
        type=Path,
        default=Path("data"),
        metavar="DIR",
        help="the public data sets (default: data)",
    )

    data = commands.add_parser("data", help="download or describe data sets")
    actions = data.add_subparsers(required=True, metavar="ACTION")
    fetch = actions.add_parser("download", parents=[common], help="get sets from their makers")
    fetch.add_argument("names", nargs="+", choices=["all", *download.SOURCES])
    fetch.set_defaults(command=_download)
    stats = actions.add_parser("stats", parents=[common], help="print the paper's Table 2")
    stats.add_argument(
        "sets",
        nargs="+",
        metavar="SET",
        help="dulemon/both/dev, msc/test, convai2/valid, … or a chat log",
    )
    stats.set_defaults(command=_stats)

    train = commands.add_parser(
        "train", parents=[common], help="train one part; run again to resume"
    )
    train.add_argument("part", choices=PARTS)
    train.add_argument("config", type=Path)
    train.add_argument(
        "--out",
        type=Path,
        default=Path("runs/weights"),
        metavar="DIR",
        help="the weights folder to write (default: runs/weights)",
    )
    train.add_argument(
        "--checkpoints",
        type=Path,
        default=Path("runs/checkpoints"),
        metavar="DIR",
        help="default: runs/checkpoints",
    )
    train.set_defaults(command=_train)

    bench = commands.add_parser("bench", parents=[common], help="score weights beside baselines")
    bench.add_argument("names", nargs="+", choices=["all", *BENCHMARKS])
    bench.add_argument("--weights", type=Path, metavar="DIR", help="default: the shipped ones")
    bench.add_argument(
        "--cases",
        type=Path,
        metavar="DIR",
        help="also score the extraction.jsonl, revision.jsonl and recall.jsonl there",
    )
    bench.add_argument("--no-baselines", action="store_true", help="score default settings alone")
    bench.add_argument(
        "--errors", type=Path, metavar="FILE", help="list what default settings got wrong"
    )
    bench.set_defaults(command=_bench)
    return parser


def _download(args: argparse.Namespace) -> None:
    for name in download.SOURCES if "all" in args.names else args.names:
        print(f"{name}: {download.SOURCES[name].credit}")
        download.fetch(download.SOURCES[name], args.data)


def _stats(args: argparse.Namespace) -> None:
    columns = {}
    for name in args.sets:
        dataset, _, split = name.partition("/")
        read = _DIALOGUE_SETS.get(dataset)
        columns[name] = statistics(read(args.data, split) if read else from_chat_log(Path(name)))
    print(markdown("Category", columns))


def _train(args: argparse.Namespace) -> None:
    with needs_extra("lab"):
        from eval_lab.training import config

        settings = config.load(config.BY_PART[args.part], args.config)
        trainer = importlib.import_module(f"eval_lab.training.{args.part}")
    report = trainer.train(settings, config.Folders(args.data, args.checkpoints, args.out))
    print(json.dumps(report, indent=2))
    print(f"Wrote the {args.part}. Load it with Settings(weights={str(args.out)!r}).")


def _bench(args: argparse.Namespace) -> None:
    bench = Bench(args.data, args.weights, args.cases, baselines=not args.no_baselines)
    for name in BENCHMARKS if "all" in args.names else args.names:
        print(markdown(name, BENCHMARKS[name](bench)), end="\n\n", flush=True)
        if args.errors:
            bench.write_errors(args.errors)
