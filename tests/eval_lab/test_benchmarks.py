import json
from dataclasses import replace

import numpy as np
import pytest

from eval_lab import metrics
from eval_lab.benchmarks import scale, speed
from eval_lab.benchmarks.extraction import Case
from eval_lab.benchmarks.workload import Workload
from eval_lab.cli import main
from eval_lab.datasets import labelled
from eval_lab.datasets.dialogue import Turn


def bench(capsys, *args):
    assert main(["bench", *map(str, args)]) == 0
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines() if line]
    return {name: [cell.split(" (")[0] for cell in cells] for name, *cells in rows}


def test_public_sets_are_scored_beside_baselines(data, capsys):
    table = bench(
        capsys, "msc", "requests", "personas", "dulemon", "prefeval", "locomo", "--data", data
    )
    assert table["msc"] == ["lemon-agent", "paper's rules", "I/my regex", "always yes"]
    assert table["turn holds persona, F1 (n=4)"] == ["1.000", "1.000", "1.000", "0.667"]
    assert table["CrossWOZ: stores something (n=1)"] == ["0.000", "0.000", "1.000"]
    assert table["MSC test personas: facts lost (n=3)"][0] == "0.000"
    assert table["recall@5 (n=1)"][0] == table["hit@5 (n=1)"][0] == "1.000"
    assert table["evidence within 200 words (n=1)"] == ["1.000", "1.000"]


def test_secrets_are_masked_and_talk_is_left_alone(data, capsys):
    table = {
        name.split(" (")[0]: row[0]
        for name, row in bench(capsys, "secrets", "--data", data).items()
    }
    assert table["CPED: turns touched"] == "0.500"
    assert table["MSC test: turns touched"] == "0.000"
    for language in ("en", "zh"):
        assert float(table[f"test, {language}: secrets masked"]) >= 0.9
        assert float(table[f"test, {language}: innocent touched"]) <= 0.2


def test_given_cases_are_scored_and_mistakes_listed(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(labelled, "read", lambda *_, **__: [])
    common = {"lang": "en", "kind": "plain"}
    suites = {
        "extraction": [
            {**common, "text": t, "keep": ["vet"], "drop": []} for t in ("I'm a vet.", "Hi")
        ],
        "revision": [{**common, "old": "I'm a vet.", "new": "I swim.", "relation": "replaces"}],
        "recall": [
            {
                "lang": "en",
                "facts": ["I'm a vet."],
                "queries": [{"text": "What's my job?", "want": [0]}],
            }
        ],
    }
    for name, rows in suites.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    errors = tmp_path / "errors.jsonl"
    table = bench(capsys, *suites, "--cases", tmp_path, "--no-baselines", "--errors", errors)
    assert table["cases, en: right (n=2)"] == ["0.500"]
    assert table["cases, en: changes replaced (n=1)"] == ["0.000"]
    assert table["cases, en: wanted fact returned (n=1)"] == ["1.000"]
    assert len(errors.read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("stored", "right"),
    [
        (["I have a dog, she is old"], True),
        (["I have a dog", "she is old"], False),
        (["Thanks! I have a dog, she is old"], False),
        ([], False),
    ],
)
def test_a_case_needs_its_facts_whole_and_nothing_else(stored, right):
    facts = [{"text": "I have a dog, she is old."}]
    message = labelled.Message(
        kind="spans_clauses", text="Thanks! I have a dog, she is old.", facts=facts
    )
    assert Case.of(message).is_met_by(stored) == right


def test_metrics_match_worked_examples():
    assert metrics.proportion([True] * 8 + [False] * 2)[:3] == pytest.approx(
        (0.8, 0.490, 0.943), abs=1e-3
    )
    scores = metrics.classification(np.array([1, 1, 0, 0], bool), np.array([1, 0, 0, 0], bool))
    assert scores == {"ACC": 0.75, "Precision": 1.0, "Recall": 0.5, "F1": 0.6667}


def test_an_interval_is_wider_when_values_come_in_clusters():
    together = metrics.mean([[n % 2] * 10 for n in range(10)])
    apart = metrics.mean([[n % 2] for n in range(100)])
    assert together.value == apart.value == 0.5
    assert together.high - together.low > 2 * (apart.high - apart.low)


def test_speed_runs_in_fresh_processes(data, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(speed, "ROUNDS", 1)
    monkeypatch.setattr(speed, "LONG_RUN", 2)
    turns = [Turn(speaker, "I keep goats.") for speaker in ("user", "bot", "user", "bot")]
    work = replace(Workload.read(data), messages=turns)
    monkeypatch.setattr(Workload, "read", lambda _: work)
    (tmp_path / "longmemeval").mkdir()
    (tmp_path / "longmemeval/filler-1.jsonl").write_text('{"role": "user", "content": "I ski."}')
    (tmp_path / "lemon_agent").mkdir()
    (tmp_path / "lemon_agent/__init__.py").write_text(
        """
import os, pathlib, unittest.mock
pathlib.Path(__file__).with_name("imported").touch()
def PersonaMemory(folder):
    os.makedirs(folder, exist_ok=True)
    return unittest.mock.MagicMock()
"""
    )
    table = bench(capsys, "speed", "--no-baselines", "--data", tmp_path, "--checkout", tmp_path)
    assert table["speed"][:3] == ["lemon-agent", "lemon-agent, three turns", "checkout"]
    assert table["speed"][3] == "checkout ÷ lemon-agent"
    assert all(float(row[0]) > 0 for row in (table["one turn, p95 ms"], table["peak memory, MB"]))
    assert (tmp_path / "lemon_agent/imported").exists()
    assert float(table["ingest of assistant logs, ms a message"][0]) > 0
    assert "before the model, 4 messages stored, median ms" in table


def test_speed_refuses_a_folder_that_is_no_checkout(capsys, tmp_path):
    assert main(["bench", "speed", "--checkout", str(tmp_path)])
    assert "no checkout of lemon-agent" in capsys.readouterr().err


def test_scale_compares_small_with_large(data, capsys, monkeypatch):
    for name, size in {
        "USERS": 3,
        "FACTS_EACH": 2,
        "FACTS": 10,
        "PASSAGES": 20,
        "CHARS": 100,
    }.items():
        monkeypatch.setattr(scale, name, size)
    turns = [Turn("user", f"I own {number} goats.") for number in range(20)]
    work = replace(Workload.read(data), messages=turns)
    monkeypatch.setattr(Workload, "read", lambda _: work)
    table = bench(capsys, "scale")
    assert float(table["turn, ms: 2 passages, 20"][-1]) > 0
    assert {"turn, ms: 1 facts, 10", "ingest, s: 2 messages, 20"} <= set(table)
