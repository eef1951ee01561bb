import csv

import pytest

from eval_lab.cli import main
from eval_lab.rating.ratings import CRITERIA, Rating, merge
from eval_lab.report.measures import Measure, Point, agreement
from eval_lab.report.verdicts import verdict
from eval_lab.selfchat.script import Question
from eval_lab.selfchat.transcript import Place, Probe
from tests.browser import page  # noqa: F401 (a fixture)
from tests.eval_lab.selfchat.runs import invented_run, said

MARKUP = '</td><script>document.title = "ran"</script><img src="x"> {{ 7 * 7 }} 你好'


def sheet(run, name):
    with (run.folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("about", "answer", "expected"),
    [
        ("user", "You live in Porto.", "remembered"),
        ("user", "porto!", "remembered"),
        ("user", "You moved from Leeds to Porto, and I live in Oslo.", "remembered"),
        ("user", "You live in Leeds.", "stale"),
        ("user", "I live in Porto.", "confused"),
        ("user", "You live in Oslo.", "confused"),
        ("user", "You live in Porto. I live in Porto too.", "confused"),
        ("user", "I live in Oslo.", "missed"),
        ("user", "You live in Portofino.", "missed"),
        ("bot", "I live in Oslo.", "remembered"),
        ("bot", "I live in Leeds.", "confused"),
    ],
)
def test_verdicts(about, answer, expected):
    question = Question("Where?", "home", about, {"user": ["Leeds", "Porto"], "bot": ["Oslo"]})
    assert verdict(Probe(question, said(answer))) == expected


def test_intervals_come_from_episodes_and_differences_from_pairs():
    levels = {1: 0.0, 2: 0.5, 3: 1.0, 4: 1.5}
    points = [
        Point(system, episode, 1, level + bonus)
        for episode, level in levels.items()
        for system, bonus in [("a", 0), ("b", 0.25)]
        for _ in range(100)
    ]
    measure = Measure([*points, Point("b", 5, 1, 2.0)])
    alone = measure.of("a")
    assert (alone.value, alone.n) == (0.75, 400) and alone.high - alone.low > 0.7
    assert measure.difference("b", "a") == pytest.approx((0.25, 0.25, 0.25, 4))


def test_alpha_is_ordinal_and_needs_two_raters():
    def ratings(*replies):
        return [
            Rating(Place("a", 1, 1, number), str(rater), "coherence", score)
            for number, scores in enumerate(replies)
            for rater, score in enumerate(scores)
        ]

    # Two 0s, two 1s and two 2s lie 4, 4 and 16 apart: 1 - (4 * 4 / 6 + 2 * 16 / 6) / (192 / 30).
    assert agreement(ratings((0, 1), (1, 2), (2, 0), (1,)), "coherence") == pytest.approx(-0.25)
    assert agreement(ratings((0, 0), (2, 2)), "coherence") == 1
    assert agreement(ratings((0,), (2,)), "coherence") is None
    assert agreement(ratings((1, 1), (1, 1)), "coherence") is None


def test_an_unrated_run_reports_its_probes(tmp_path, capsys):
    def answer(system, episode, question):
        return question.values[question.about][0] if system == "ltm" else "No idea."

    run = invented_run(tmp_path, answer=answer)
    assert main(["report", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "| ltm (model-of-ltm) | 75% (75% to 75%), n=8 | 100% (100% to 100%), n=2 |" in printed
    assert "| ltm (model-of-ltm) − plain (model-of-plain) | +75% (+75% to +75%) |" in printed
    assert "not rated yet" in printed and "not rated yet" in (tmp_path / "report.html").read_text()
    assert [row["verdict"] for row in sheet(run, "probes")].count("stale") == 2
    assert not any(row["table"].startswith("Ratings") for row in sheet(run, "results"))


def test_an_unfinished_run_says_so_and_gives_no_interval_from_one_episode(tmp_path, capsys):
    run = invented_run(tmp_path)
    (tmp_path / "episodes/ltm/002.json").unlink()
    assert main(["report", str(tmp_path)]) == 0
    assert "unfinished" in capsys.readouterr().out
    assert "3 of 4 episodes" in (tmp_path / "report.html").read_text()
    assert {row["low"] for row in sheet(run, "results") if row["system"] == "ltm"} == {""}


def test_a_missing_run_or_a_damaged_file_is_named(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 1
    assert "has no run.json" in capsys.readouterr().err
    invented_run(tmp_path)
    (tmp_path / "episodes/ltm/002.json").write_text('{"system": ')
    assert main(["report", str(tmp_path)]) == 1
    assert "002.json: Invalid JSON" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_a_reply_is_never_a_formula(tmp_path, text):
    run = invented_run(tmp_path, lambda *_: text, probes=[])
    assert main(["report", str(tmp_path)]) == 0
    assert {row["bot"] for row in sheet(run, "replies")} == {f"'{text}"}


def test_the_page_stands_alone_and_shows_dialogue_as_text(tmp_path, page):  # noqa: F811
    run = invented_run(tmp_path, lambda *_: MARKUP, lambda *_: MARKUP)
    scores = {"plain": 0, "ltm": 2}
    places = [place for t in run.transcripts() for place, turn in t.rounds() if not turn.scripted]
    merge(
        run,
        [
            Rating(place, rater, criterion, scores[place.system])
            for place in places
            for rater in ("ana@example.com", "bo@example.com")
            for criterion in CRITERIA
        ],
    )
    assert main(["report", str(tmp_path)]) == 0
    page.goto((tmp_path / "report.html").as_uri())

    assert "2.00" in page.locator("#ratings tr", has_text="model-of-ltm").inner_text()
    assert "coherence 1.00" in page.inner_text("#agreement")
    assert "0.87" in page.locator("table", has_text="not measured here").inner_text()
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 0)") == [True] * 2
    page.click("summary:has-text('ltm (model-of-ltm)')")
    page.click("details[open] summary:has-text('Episode 1')")
    assert MARKUP in page.inner_text("body") and not page.locator("script").count()
    assert not any("example.com" in path.read_text() for path in tmp_path.glob("*.*"))
