"""On PYTHONPATH, this makes every Python process refuse to reach another machine, and log it."""

import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def watch(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if host not in LOOPBACK:
        with open(os.environ["REFUSED_HOSTS"], "a") as log:  # noqa: PTH123
            print(host, sys.argv[:1], file=log)
        raise OSError("loopback only")


sys.addaudithook(watch)
