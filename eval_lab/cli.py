"""`lemon-lab`."""

import argparse
import importlib
import json
from collections.abc import Sequence
from pathlib import Path

from eval_lab.benchmarks.command import add_bench
from eval_lab.datasets import download
from eval_lab.datasets.dialogue import statistics
from eval_lab.datasets.named import read_dialogues
from eval_lab.rating.command import add_rate
from eval_lab.report.command import add_report
from eval_lab.seam.memory import PARTS
from eval_lab.seam.plumbing import needs_extra, run
from eval_lab.selfchat.command import add_selfchat
from eval_lab.serving import add_export, add_serve
from eval_lab.tables import markdown


def main(argv: Sequence[str] | None = None) -> int:
    return run(_parser(), argv)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lemon-lab", description="Data, training and evaluation.")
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
    train.add_argument("part", choices=[*PARTS, "ranker", "generator"])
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

    add_bench(commands.add_parser("bench", parents=[common], help="score weights beside baselines"))
    add_export(commands.add_parser("export", help="write a trained generator for vLLM"))
    add_serve(commands.add_parser("serve", help="start vLLM on an exported generator"))

    add_selfchat(
        commands.add_parser("selfchat", parents=[common], help="let bots talk; run again to resume")
    )
    add_rate(commands.add_parser("rate", help="have people rate a run in Label Studio"))
    add_report(commands.add_parser("report", help="write a run's HTML page and CSV files"))
    return parser


def _download(args: argparse.Namespace) -> None:
    for name in download.SOURCES if "all" in args.names else args.names:
        print(f"{name}: {download.SOURCES[name].credit}")
        download.fetch(download.SOURCES[name], args.data)


def _stats(args: argparse.Namespace) -> None:
    columns = {name: statistics(read_dialogues(args.data, name)) for name in args.sets}
    print(markdown("Category", columns))


def _train(args: argparse.Namespace) -> None:
    with needs_extra("lab"):
        from eval_lab import configfile
        from eval_lab.training import config

        settings = configfile.load(config.BY_PART[args.part], args.config)
        trainer = importlib.import_module(f"eval_lab.training.{args.part}")
    report = trainer.train(settings, config.Folders(args.data, args.checkpoints, args.out))
    print(json.dumps(report, indent=2))
    loader = "load_generator(" if args.part == "generator" else "Settings(weights="
    print(f"Wrote the {args.part}. Load it with {loader}{str(args.out)!r}).")
