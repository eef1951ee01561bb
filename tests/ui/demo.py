"""The demo in a process of its own, a scripted model behind it, and a visitor in front."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from playwright.sync_api import expect

from tests.helpers import loopback_only
from tests.servers import Handler, free_port

expect.set_options(timeout=60_000)

# `lemon-demo`, open to Ctrl+C.
_INTERRUPTIBLE = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
from lemon_ui.cli import main
sys.exit(main())
"""


def scripted_model():
    """An OpenAI-compatible model that answers with the user's latest words."""

    class Model(Handler):
        error, is_mute, ending = None, False, "stop"
        # Clear one to hold the model up.
        listed, begins, finishes = threading.Event(), threading.Event(), threading.Event()
        requests = []  # noqa: RUF012

        @classmethod
        def recover(cls):
            cls.error, cls.is_mute, cls.ending = None, False, "stop"
            for gate in (cls.listed, cls.begins, cls.finishes):
                gate.set()

        def do_GET(self):
            self.listed.wait()
            if self.error:
                return self.answer(400, {"error": self.error})
            return self.answer(200, {"data": [{"id": "scripted"}]})

        def do_POST(self):
            request = json.loads(self.received())
            self.requests.append(request["messages"])
            if self.error:
                return self.answer(400, {"error": self.error})
            self.begins.wait()
            with suppress(ConnectionError):  # the demo gave up
                return self.stream(request["messages"][-1]["content"].split("</memory>\n\n")[-1])

        def stream(self, text):
            self.begin(200, "text/event-stream")
            # As code, which the memory does not take for the bot's own words.
            self.delta(f"```\n{text}\n```")
            self.finishes.wait()
            self.delta("\nDone.", self.ending)
            if self.ending:
                self.wfile.write(b"data: [DONE]\n\n")

        def delta(self, text, ending=None):
            delta = {"role": "assistant", "content": "" if self.is_mute else text}
            event = {"choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    Model.recover()
    return Model


class Demo:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.memory, self.temp, self.log = folder / "memory", folder / "temp", folder / "log"
        self.options = ["--port", str(self.port), "--memory", self.memory, *options]
        self.refused = folder / "refused"
        self.temp.mkdir()

    def start(self, *options):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _INTERRUPTIBLE, *self.options, *options],
                env=loopback_only(self.refused) | {"BROWSER": "true", "TMPDIR": str(self.temp)},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        assert self.url in self.process.stdout.readline(), self.log.read_text()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()


class Visitor:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.about_user, self.about_bot = page.locator("#about-user"), page.locator("#about-bot")
        self.facts = self.about_user.locator(".current .words")
        self.found = page.locator("#search .found li")
        self.exchanges = page.locator(".exchange")
        self.last = self.exchanges.last
        self.receipt = self.last.locator(".question .receipt")
        self.failure = self.last.get_by_role("alert")
        self.box = page.get_by_placeholder("Tell me something")
        self.status = page.locator("#header .status")
        self.toasts = page.locator(".toast-wrap")

    def arrive(self):
        self.page.goto(self.url)
        expect(self.about_user).to_contain_text("What I know about you")
        return self

    def send(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def say(self, text):
        earlier = self.exchanges.count()
        self.send(text)
        expect(self.exchanges).to_have_count(earlier + 1)
        self.wait_for_reply()

    def wait_for_reply(self):
        expect(self.page.locator(".chat")).to_have_attribute("aria-busy", "false")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def long_time_no_see(self):
        self.press("Long time no see")
        expect(self.page.locator(".divider")).to_be_visible()
        expect(self.exchanges).to_have_count(0)

    def add(self, text, panel=None):
        panel = panel or self.about_user
        panel.get_by_label("A new fact").fill(text)
        self.press("Add", panel)

    def fact(self, text):
        return self.page.locator(".fact", has=self.page.locator(".current", has_text=text))

    def search(self, text):
        self.page.get_by_label("Search past conversations").fill(text)
        self.press("Search")

    def play(self, button, shown):
        self.page.get_by_role("button", name=button).click()
        expect(self.page.locator(".log")).to_contain_text(shown)
        self.wait_for_reply()

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.press("Upload a chat log")
        chooser.value.set_files(path)

    def export(self):
        with self.page.expect_download() as download:
            self.press("Export")
        return download.value.path()
