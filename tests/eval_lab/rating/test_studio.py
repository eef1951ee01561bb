"""The real SDK against a stand-in, for what the Community edition does not do on demand."""

import json

import pytest

from eval_lab.rating import key, studio
from lemon_agent import LemonError
from tests.eval_lab.selfchat.runs import invented_run
from tests.servers import Handler, serving


class StandIn(Handler):
    def do_GET(self):
        if "/imports/" in self.path:
            self.answer(200, {"status": self.statuses.pop(0), "error": "no such field"})
        elif "page=1" not in self.path and "page=" in self.path:
            self.answer(404, {})
        elif self.path.startswith("/api/tasks"):
            self.answer(200, {"tasks": self.tasks, "total": len(self.tasks)})
        else:
            self.answer(200, {"results": self.projects, "count": len(self.projects)})

    def do_POST(self):
        body = json.loads(self.received())
        if is_import := "/import" in self.path:
            self.tasks.extend({"id": 1, "data": data} for data in body)
        else:
            self.projects.append({"id": 1, **body})
        if self.failures == ["import" if is_import else "create"]:
            self.failures.clear()
            self.answer(502, {})  # as a proxy does that gave up waiting
        else:
            self.answer(201, {"import": 7} if is_import and self.statuses else {"id": 1})


@pytest.fixture
def push(tmp_path, monkeypatch):
    StandIn.projects, StandIn.tasks, StandIn.failures, StandIn.statuses = [], [], [], []
    monkeypatch.setattr(studio, "_POLL_SECONDS", 0)
    drawn = key.read_or_draw(run := invented_run(tmp_path))

    def pushed():
        with studio.connect(url, "token", drawn) as server:
            server.push(run)
        return sorted(drawn.places)

    with serving(StandIn) as url:
        yield pushed


@pytest.mark.parametrize("step", ["create", "import"])
def test_a_server_error_doubles_nothing(push, step):
    StandIn.failures = [step]
    with pytest.raises(LemonError, match="502"):
        push()
    assert push() == sorted(task["data"]["item"] for task in StandIn.tasks)
    assert len(StandIn.projects) == 1


def test_a_background_import_is_waited_for(push):
    StandIn.statuses = ["created", "in_progress", "completed"]
    push()
    assert StandIn.statuses == []


def test_a_background_import_that_fails_is_reported(push):
    StandIn.statuses = ["in_progress", "failed"]
    with pytest.raises(LemonError, match="no such field"):
        push()


def test_a_background_import_that_never_ends_is_reported(push, monkeypatch):
    monkeypatch.setattr(studio, "_IMPORT_SECONDS", -1)
    StandIn.statuses = ["in_progress"]
    with pytest.raises(LemonError, match="still on import 7"):
        push()
