"""`lemon-lab rate`."""

import argparse
import os
import signal
from collections import Counter
from pathlib import Path

from eval_lab.seam.plumbing import needs_extra
from lemon_agent import LemonError

_HOST, _PORT = "127.0.0.1", 8080


def add_rate(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    serve = actions.add_parser("serve", help="install and start a local Label Studio")
    serve.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("runs/label-studio"),
        help="for its accounts and scores (default: runs/label-studio)",
    )
    serve.add_argument("--host", default=_HOST, help=f"default: {_HOST}, this machine only")
    serve.add_argument("--port", type=int, default=_PORT, help=f"default: {_PORT}")
    serve.set_defaults(command=_serve)

    server = f"The server is LABEL_STUDIO_URL (default: http://{_HOST}:{_PORT}), and its token "
    for name, command, purpose in [
        ("push", _push, "send a run's replies to be rated blind"),
        ("pull", _pull, "fetch the scores into the run's folder"),
    ]:
        action = actions.add_parser(name, help=purpose, epilog=server + "LABEL_STUDIO_API_KEY.")
        action.add_argument("run", type=Path)
        action.set_defaults(command=command)


def _serve(args: argparse.Namespace) -> None:
    with needs_extra("lab"):
        from eval_lab.rating.server import running

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # take the server down with us
    with running(args.folder, args.host, args.port) as server:
        print(
            f"Label Studio is at {server.url}. Ctrl+C stops it.\n"
            f"Sign in as {server.owner.email} with the password {server.owner.password}\n"
            "For `lemon-lab rate push` and `pull`, in another terminal:\n\n"
            f"export LABEL_STUDIO_URL={server.url} LABEL_STUDIO_API_KEY={server.owner.token}",
            flush=True,
        )
        server.process.wait()
    raise LemonError(f"Label Studio stopped; see {server.log}")


def _push(args: argparse.Namespace) -> None:
    with needs_extra("lab"):
        from eval_lab.rating import key, ratings, studio
        from eval_lab.selfchat.folder import Run, locked

    run, login = Run(args.run), _login()
    with locked(run.folder), studio.connect(*login, drawn := key.read_or_draw(run)) as server:
        print(f"Added {server.push(run)} tasks; the project has all {len(drawn.places)} replies.")
        print(f"Invite {ratings.RATERS} raters with this link: {server.invitation()}")


def _pull(args: argparse.Namespace) -> None:
    with needs_extra("lab"):
        from eval_lab.rating import key, ratings, studio
        from eval_lab.selfchat.folder import Run, locked

    run, login = Run(args.run), _login()
    with locked(run.folder), studio.connect(*login, drawn := key.read(run)) as server:
        scores = ratings.merge(run, server.pull())
    raters = Counter((score.place, score.criterion) for score in scores)
    finished = sum(
        all(raters[place, criterion] >= ratings.RATERS for criterion in ratings.CRITERIA)
        for place in drawn.places.values()
    )
    print(
        f"Scores: {len(scores)}. Raters: {len({score.rater for score in scores})}. "
        f"Fully rated replies: {finished} of {len(drawn.places)}. "
        f"Next: lemon-lab report {args.run}"
    )


def _login() -> tuple[str, str]:
    """From the SDK's own variables, which keep a token out of the process list."""
    if not (token := os.environ.get("LABEL_STUDIO_API_KEY", "").strip()):
        raise LemonError("LABEL_STUDIO_API_KEY is not set; `lemon-lab rate serve` prints it")
    return os.environ.get("LABEL_STUDIO_URL") or f"http://{_HOST}:{_PORT}", token
