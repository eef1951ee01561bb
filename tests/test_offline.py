"""With the models cached, nothing connects beyond loopback. The demo's tests check its server."""

import subprocess
import sys

from lemon_agent import Settings
from lemon_agent.generator import load_generator
from lemon_agent.steps import build_steps

CHAT = """
import os, sys

def refuse(event, args):
    if event in ("socket.getaddrinfo", "socket.connect"):
        print("tried to connect:", args[:2], flush=True)
        os._exit(3)

sys.addaudithook(refuse)
from lemon_agent.cli import main
sys.exit(main(["chat", "--model", "lemon-135m"]))
"""


def test_a_chat_opens_no_connection(tmp_path):
    build_steps(Settings()).load()
    load_generator("lemon-135m")
    said = "I keep bees.\nWhat do I keep?\n"
    done = subprocess.run(
        [sys.executable, "-c", CHAT], input=said, capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "recalled (user" in done.stdout and "Warning" not in done.stderr
