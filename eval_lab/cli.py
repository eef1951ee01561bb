"""`lemon-lab`."""

import argparse
import importlib
import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import PositiveInt

from eval_lab.benchmarks.harness import Bench
from eval_lab.benchmarks.registry import BENCHMARKS, ON_REQUEST
from eval_lab.datasets import download
from eval_lab.datasets.dialogue import statistics
from eval_lab.datasets.named import read_dialogues
from eval_lab.rating.command import add_rate
from eval_lab.report.command import add_report
from eval_lab.seam.memory import PARTS
from eval_lab.seam.plumbing import (
    Count,
    check,
    needs_extra,
    run,
)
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

    bench = commands.add_parser("bench", parents=[common], help="score weights beside baselines")
    bench.add_argument(
        "names",
        nargs="+",
        choices=["all", *BENCHMARKS, *ON_REQUEST],
        help=f"`all` leaves out {', '.join(ON_REQUEST)}",
    )
    bench.add_argument("--weights", type=Path, metavar="DIR", help="default: the shipped ones")
    bench.add_argument(
        "--cases",
        type=Path,
        metavar="DIR",
        help="also score histories.jsonl, extraction.jsonl, revision.jsonl and recall.jsonl there",
    )
    bench.add_argument("--no-baselines", action="store_true", help="score default settings alone")
    bench.add_argument(
        "--errors", type=Path, metavar="FILE", help="list what default settings got wrong"
    )
    bench.add_argument(
        "--seconds", type=int, default=Bench.seconds, metavar="N", help="of `server` (default: 300)"
    )
    bench.add_argument(
        "--checkout", type=Path, metavar="DIR", help="another lemon-agent, for `speed` to time too"
    )
    generator = bench.add_argument_group("generator and serving")
    generator.add_argument(
        "--models",
        nargs="+",
        default=Bench.generators,
        metavar="MODEL",
        help="trained generators, or untuned Hugging Face models (default: lemon-360m)",
    )
    generator.add_argument(
        "--dialogues", default=Bench.dialogues, metavar="SET", help="default: msc/test"
    )
    generator.add_argument(
        "--replies", type=int, default=Bench.replies, metavar="N", help="to score (default: 100)"
    )
    generator.add_argument("--url", help="a vLLM server that serves the first model")
    qa = bench.add_argument_group("qa")
    qa.add_argument("--model", metavar="SPEC", help="answers, as `lemon chat --model` names it")
    qa.add_argument("--judge", metavar="SPEC", help="grades the answers")
    qa.add_argument("--sets", nargs="+", choices=Bench.sets, default=Bench.sets)
    qa.add_argument(
        "--questions", type=int, metavar="N", help="a sample of each set (default: all)"
    )
    qa.add_argument(
        "--out",
        type=Path,
        default=Bench.out,
        metavar="DIR",
        help="the logs; run again to resume (default: runs/qa)",
    )
    bench.set_defaults(command=_bench)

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


def _bench(args: argparse.Namespace) -> None:
    bench = Bench(
        args.data,
        args.weights,
        args.cases,
        baselines=not args.no_baselines,
        generators=args.models,
        dialogues=args.dialogues,
        replies=check(Count, "--replies", args.replies),
        url=args.url,
        seconds=check(PositiveInt, "--seconds", args.seconds),
        checkout=args.checkout,
        model=args.model,
        judge=args.judge,
        sets=args.sets,
        questions=args.questions and check(Count, "--questions", args.questions),
        out=args.out,
    )
    names = [name for given in args.names for name in (BENCHMARKS if given == "all" else [given])]
    for name in dict.fromkeys(names):
        print(markdown(name, (BENCHMARKS | ON_REQUEST)[name](bench)), end="\n\n", flush=True)
        if args.errors:
            bench.write_errors(args.errors)
