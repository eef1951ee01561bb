"""`lemon-lab selfchat`."""

import argparse
import os
from pathlib import Path

from tqdm import tqdm

from eval_lab.seam.plumbing import needs_extra
from lemon_agent import LemonError

SMOKE = Path(__file__).with_name("smoke.yaml")
_MOST_WORKERS = 4  # by default: each holds its own copy of the models


def add_selfchat(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a YAML file, or `smoke` for a short built-in run")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers",
        type=int,
        default=min(os.cpu_count() or 1, _MOST_WORKERS),
        metavar="N",
        help=f"episodes at a time on this machine (default: one a core, up to {_MOST_WORKERS})",
    )
    where.add_argument("--address", metavar="HOST:PORT", help="use this Ray cluster instead")
    parser.set_defaults(command=_selfchat)


def _selfchat(args: argparse.Namespace) -> None:
    if args.workers < 1:
        raise ValueError("--workers must be at least 1")
    with needs_extra("lab"):
        from eval_lab.configfile import load
        from eval_lab.selfchat import cluster
        from eval_lab.selfchat.config import SelfChatConfig
        from eval_lab.selfchat.folder import Run, locked

        config = load(SelfChatConfig, SMOKE if args.config == "smoke" else Path(args.config))
        with locked(args.out):
            run = Run.begin(args.out, config, args.data)
            total = len(config.systems) * config.episodes
            if jobs := run.missing():
                saved = total - len(jobs)
                with (
                    cluster.connected(args.address, args.workers),
                    tqdm(total=total, initial=saved, unit="episode", smoothing=0) as progress,
                ):
                    try:
                        for transcript in cluster.play_all(config, jobs):
                            run.add(transcript)
                            progress.update()
                    except LemonError as error:
                        kept = f"{progress.n} of {total} episodes are saved; run again to resume"
                        raise LemonError(f"{error} ({kept})") from error
    print(f"All {total} episodes are in {args.out}. Next: lemon-lab report {args.out}")
