"""Servers that tests start on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import chromadb
import httpx

BIN = Path(sys.executable).parent
KEY = "the-key-of-every-test"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ChromaServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        command = [BIN / "chroma", "run", "--path", self.folder, "--host", "127.0.0.1"]
        self.process = subprocess.Popen(
            [*command, "--port", str(self.port)], stdout=subprocess.DEVNULL
        )
        for _ in range(600):
            with suppress(httpx.TransportError):
                httpx.get(f"{self.url}/api/v2/heartbeat")
                return self
            time.sleep(0.1)
        self.stop()
        raise RuntimeError("the Chroma server did not start")

    def client(self):
        """A memory on it has locks and a cache of its own, as in another process."""
        quiet = chromadb.Settings(anonymized_telemetry=False)
        return closing(chromadb.HttpClient(self.url, settings=quiet))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_):
        self.stop()


class Handler(BaseHTTPRequestHandler):
    """The base of every stand-in for another program's server."""

    def received(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def send(self, status, kind, content):
        self.begin(status, kind)
        self.wfile.write(content)

    def answer(self, status, body):
        self.send(status, "application/json", json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def lemon_serve(location, **options):
    """The URL of the real app on uvicorn, in a thread of this process."""
    from lemon_agent.server import create_app  # an extra, and slow to import
    from lemon_agent.server.listener import listen, server_for

    server = server_for(create_app(location, api_key=KEY, **options))
    listener, url = listen("127.0.0.1", 0)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield url
    finally:
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        server.should_exit = True
        thread.join()
