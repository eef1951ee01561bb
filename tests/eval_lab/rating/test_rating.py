"""Against a real Label Studio, started by `lemon-lab rate serve`. All scores here are made up."""

import csv
import itertools
import json
import re
import shutil
import socket
import subprocess
from statistics import fmean

import httpx
import pytest
from playwright.sync_api import expect

from eval_lab.cli import main
from eval_lab.rating import key, ratings
from tests.browser import page  # noqa: F401 (a fixture)
from tests.eval_lab.selfchat.runs import READER, invented_run
from tests.servers import BIN, free_port

CRITERIA = ["coherence", "consistency", "engagingness"]
SYSTEMS = {"zebra": {"model": READER}, "yak": {"model": READER, "memory": "default"}}
PASSWORD = "a long test password"
MARKUP = "<b>bold</b> & <img src=x> $conversation"
accounts = itertools.count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    command = [BIN / "lemon-lab", "rate", "serve", tmp_path_factory.mktemp("studio")]
    command += ["--port", str(port := free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            exports = next(line for line in process.stdout if line.startswith("export "))
            yield dict(setting.split("=") for setting in exports.split()[1:])
        finally:
            process.terminate()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.fixture
def owner(server, monkeypatch):
    for name, value in server.items():
        monkeypatch.setenv(name, value)
    headers = {"Authorization": f"Token {server['LABEL_STUDIO_API_KEY']}"}
    with httpx.Client(base_url=server["LABEL_STUDIO_URL"], headers=headers, timeout=120) as client:
        yield client


def push(run, owner, capsys):
    """The project's id and the link for raters."""
    assert main(["rate", "push", str(run.folder)]) == 0
    link = re.search(r"http\S+", capsys.readouterr().out)[0]
    projects = owner.get("/api/projects").json()["results"]
    [project] = [p["id"] for p in projects if key.read(run).project in p["title"]]
    return project, link


class Rater:
    """Joins by the link, as a person would."""

    def __init__(self, link):
        self.email = f"rater{next(accounts)}@example.com"
        self.http = httpx.Client(base_url=link.partition("/user/")[0], timeout=120)
        self.http.get(link)
        form = {"email": self.email, "password": PASSWORD}
        joined = self.http.post(link, data=form | {"csrfmiddlewaretoken": self._csrf()})
        assert joined.status_code == 302

    def tasks(self, project):
        query = {"project": project, "page_size": 1_000, "fields": "all"}
        return self.http.get("/api/tasks", params=query).json()["tasks"]

    def submit(self, task, scores, skip=False):
        result = [
            {"from_name": name, "to_name": "conversation", "type": "choices"}
            | {"value": {"choices": [str(score)]}}
            for name, score in zip(CRITERIA, scores, strict=False)
        ]
        self.http.post(
            f"/api/tasks/{task['id']}/annotations",
            json={"result": result, "was_cancelled": skip},
            headers={"X-CSRFToken": self._csrf()},
        ).raise_for_status()

    def _csrf(self):
        return self.http.cookies["csrftoken"]


def numbered(system, episode, session, number):
    return f"Reply {list(SYSTEMS).index(system)}.{episode}.{session}.{number} {MARKUP}"


def number_of(task):
    return re.findall(r"Reply ([\d.]+)", task["data"]["conversation"])[-1]


def test_three_raters_scores_become_the_table(tmp_path, owner, capsys, page):  # noqa: F811
    run = invented_run(tmp_path, numbered, systems=SYSTEMS, sessions=2)
    project, link = push(run, owner, capsys)
    ana, bo, cy = (Rater(link) for _ in range(3))
    tasks = ana.tasks(project)
    given = {}  # by reply and rater

    page.goto(str(owner.base_url.join("/user/login")))
    page.fill("#email", ana.email)
    page.fill("#password", PASSWORD)
    page.click("button[type=submit]")
    page.goto(str(owner.base_url.join(f"/projects/{project}/data?labeling=1")))
    expect(page.get_by_text("Score the highlighted reply")).to_be_visible(timeout=120_000)
    page.keyboard.press("Escape")
    for task, scores in zip(tasks, [(0, 1, 2), (2, 0, 1), (1, 2, 0)], strict=False):
        shown = f"Reply {number_of(task)} {MARKUP}"
        expect(page.locator(".lemon-rated")).to_contain_text(shown, timeout=120_000)
        for modifier, score in zip(["", "Shift+", "Alt+"], scores, strict=True):
            page.keyboard.press(f"{modifier}Digit{score}")
        with page.expect_response(lambda response: "/annotations" in response.url):
            page.keyboard.press("Control+Enter")
        given[number_of(task), ana] = scores
    expect(page.locator(".lemon-session")).to_have_text(["Session 1", "Session 2"])
    expect(page.locator(".lemon-rated")).to_be_in_viewport()

    for index, task in enumerate(tasks[3:-1]):
        for offset, rater in enumerate([ana, bo, cy]):
            scores = [(index * step + offset * (index % 2)) % 3 for step in (1, 2, 4)]
            if rater is bo and index % 4 == 0:
                rater.submit(task, [2, 2, 2], skip=True)
                continue
            if rater is cy and index % 3 == 0:
                rater.submit(task, [(score + 1) % 3 for score in scores])  # then thinks again
            elif rater is cy and index % 3 == 1:
                scores = scores[:1]
            rater.submit(task, scores)
            given[number_of(task), rater] = scores

    assert main(["rate", "pull", str(tmp_path)]) == main(["report", str(tmp_path)]) == 0
    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        table = [row for row in csv.DictReader(file) if row["table"] == "Ratings"]
    assert len(table) == 6
    for row in table:
        column, by_reply = CRITERIA.index(row["measure"]), {}
        for (reply, _), scores in given.items():
            if reply[0] == str(list(SYSTEMS).index(row["system"])) and column < len(scores):
                by_reply.setdefault(reply, []).append(scores[column])
        assert float(row["value"]) == pytest.approx(fmean(map(fmean, by_reply.values())), abs=1e-4)
        assert int(row["n"]) == len(by_reply)


def test_a_push_is_blind_and_adds_only_what_is_missing(tmp_path, owner, capsys):
    run = invented_run(tmp_path, numbered, systems=SYSTEMS, rounds=9)
    project, link = push(run, owner, capsys)
    rater = Rater(link)
    tasks = rater.tasks(project)
    assert len({number_of(task) for task in tasks}) == len(tasks) == 2 * 2 * 3 * 9

    reachable = json.dumps([tasks, rater.http.get(f"/api/projects/{project}").json()])
    asked = [q.text for session in run.scripts[0].sessions for q in session.questions]
    for secret in ["zebra", "yak", "model-of", "scripted", "recalled", *asked]:
        assert secret not in reachable

    owner.delete(f"/api/tasks/{tasks[0]['id']}").raise_for_status()
    for added in (1, 0):
        assert main(["rate", "push", str(tmp_path)]) == 0
        assert f"Added {added} tasks" in capsys.readouterr().out
    rater.submit(last := rater.tasks(project)[-1], [2, 1, 0])
    assert main(["rate", "pull", str(tmp_path)]) == 0
    assert {rating.place for rating in ratings.read(run)} == {
        key.read(run).places[last["data"]["item"]]
    }


def test_no_failure_loses_a_rating(tmp_path, owner, capsys, monkeypatch):
    run = invented_run(tmp_path, language="zh", probes=[], episodes=1, sessions=1)
    project, link = push(run, owner, capsys)
    assert "连贯性" in owner.get(f"/api/projects/{project}").json()["label_config"]
    rater = Rater(link)
    rater.submit(task := rater.tasks(project)[0], [0, 1, 2])
    assert main(["rate", "pull", str(tmp_path)]) == 0
    assert len(pulled := ratings.read(run)) == 3

    for name, value, cause in [
        ("LABEL_STUDIO_API_KEY", "wrong", "refused the token"),
        ("LABEL_STUDIO_API_KEY", "", "is not set"),
        ("LABEL_STUDIO_URL", f"http://127.0.0.1:{free_port()}", "cannot reach Label Studio"),
        ("LABEL_STUDIO_URL", f"{owner.base_url}/projects/1", "did not answer as Label Studio"),
    ]:
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            for action in ("push", "pull"):
                assert main(["rate", action, str(tmp_path)]) == 1
                assert cause in capsys.readouterr().err

    owner.delete(f"/api/tasks/{task['id']}").raise_for_status()
    assert main(["rate", "pull", str(tmp_path)]) == 0
    owner.delete(f"/api/projects/{project}").raise_for_status()
    assert main(["rate", "pull", str(tmp_path)]) == 1
    assert "has no project" in capsys.readouterr().err
    assert ratings.read(run) == pulled


def test_nobody_joins_without_the_link_and_the_port_is_not_shared(tmp_path, owner, capsys):
    with pytest.raises(AssertionError):
        Rater(str(owner.base_url.join("/user/signup/")))
    taken = subprocess.run(
        [BIN / "lemon-lab", "rate", "serve", tmp_path, "--port", str(owner.base_url.port)],
        capture_output=True,
        text=True,
    )
    assert taken.returncode == 1 and "try another --port" in taken.stderr


def test_the_order_of_systems_is_drawn_afresh_for_each_episode_and_run(tmp_path):
    run = invented_run(tmp_path, systems=SYSTEMS, episodes=40, sessions=1, rounds=1, probes=[])
    order = list(key.read_or_draw(run).places.values())
    assert {place.system for place in order[::2]} == set(SYSTEMS)
    shutil.rmtree(tmp_path / "rating")
    assert list(key.read_or_draw(run).places.values()) != order


def test_an_unfinished_run_cannot_be_pushed(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "unused")
    invented_run(tmp_path)
    (tmp_path / "episodes/ltm/002.json").unlink()
    for action, cause in [("push", "lacks 1 of its episodes"), ("pull", "first run")]:
        assert main(["rate", action, str(tmp_path)]) == 1
        assert cause in capsys.readouterr().err
