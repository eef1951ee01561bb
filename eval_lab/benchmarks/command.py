"""`lemon-lab bench`."""

import argparse
from pathlib import Path

from pydantic import PositiveInt

from eval_lab.benchmarks.harness import Bench
from eval_lab.benchmarks.registry import BENCHMARKS, ON_REQUEST
from eval_lab.seam.plumbing import Count, check
from eval_lab.tables import markdown


def add_bench(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="+",
        choices=["all", *BENCHMARKS, *ON_REQUEST],
        help=f"`all` leaves out {', '.join(ON_REQUEST)}",
    )
    parser.add_argument("--weights", type=Path, metavar="DIR", help="default: the shipped ones")
    parser.add_argument(
        "--cases",
        type=Path,
        metavar="DIR",
        help="also score histories.jsonl, extraction.jsonl, revision.jsonl and recall.jsonl there",
    )
    parser.add_argument("--no-baselines", action="store_true", help="score default settings alone")
    parser.add_argument(
        "--errors", type=Path, metavar="FILE", help="list what default settings got wrong"
    )
    parser.add_argument(
        "--seconds", type=int, default=Bench.seconds, metavar="N", help="of `server` (default: 300)"
    )
    parser.add_argument(
        "--checkout", type=Path, metavar="DIR", help="another lemon-agent, for `speed` to time too"
    )
    generator = parser.add_argument_group("generator and serving")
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
    qa = parser.add_argument_group("qa")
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
    parser.set_defaults(command=_bench)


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
