import json
import random
from dataclasses import replace

import numpy as np
import yaml

from eval_lab.cli import main
from eval_lab.datasets import labelled, lookups, msc
from eval_lab.datasets.dialogue import Dialogue, Turn
from eval_lab.training import lookup_scenes
from eval_lab.training.config import RankerConfig
from eval_lab.training.ranker_cases import Case
from eval_lab.training.ranker_network import fit_folds
from lemon_agent import PersonaMemory, Settings
from lemon_agent.read.ranker import Ranker

HISTORY = """# {0} en
= 2025-01-20T09:41
U: [[1 work me|I am a *{0}*]], any tips for a stiff neck?
B: Try [[2 note|*chin tucks*]].
U: thanks
B: You're welcome.
? 1: what is my job?
? 2: which exercise did you suggest?
? -: what is 17 times 23
"""


def test_a_ranker_trains_and_loads(data, tmp_path):
    (tmp_path / "histories.txt").write_text("".join(map(HISTORY.format, ["vet", "chef", "pilot"])))
    profiles = (with_few_queries(p) for p in labelled.read(labelled.Profile)[:4])
    (tmp_path / "profiles.jsonl").write_text("\n".join(profiles), encoding="utf-8")
    files = {
        "matcher": {
            "data": {"labelled": [str(tmp_path / "profiles.jsonl")], "validation_share": 0.6}
        },
        "ranker": {
            "matcher": str(tmp_path / "matcher.yaml"),
            "circles": 1,
            "epochs": 5,
            "folds": 2,
        }
        | {"histories": [str(tmp_path / "histories.txt")], "rounds": 0},
    }
    for name, settings in files.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(settings))
    arguments = [tmp_path / "ranker.yaml", "--data", data, "--out", weights := tmp_path / "weights"]
    assert main(["train", "ranker", *map(str, arguments)]) == 0

    spec = json.loads((weights / "matcher.json").read_text(encoding="utf-8"))
    assert "histories: needs recalled" in spec["ranker"]["training"]
    with PersonaMemory(tmp_path / "memory", settings=Settings(weights=weights)) as memory:
        memory.observe("I am a welder.", user_id="ana")
        assert "welder" in memory.recall("what is my job?", user_id="ana", min_score=0).prompt()


def with_few_queries(profile):
    return profile.model_copy(update={"queries": profile.queries[:3]}).model_dump_json()


def test_the_saved_arrays_rank_as_the_networks_learned_to():
    rng = np.random.default_rng(0)
    tables = (50 + 9 * rng.standard_normal((200, 6, 2))).astype(np.float32)
    wanted = tables[..., 0] == tables[..., 0].max(axis=1, keepdims=True)
    vectors = np.zeros((6, 3), np.float32)
    case = Case("made up", "", vectors[0], tables[0], np.arange(6), wanted[:1], by_words=True)
    cases = [replace(case, features=t, needs=w[None]) for t, w in zip(tables, wanted, strict=True)]
    config = RankerConfig(matcher="unused", folds=2, epochs=30)
    arrays, _ = fit_folds(cases, [0, 1] * 100, vectors, config)
    ranker = Ranker(["cosine", "noise"], arrays | {"personal": np.zeros(6), "personal_bias": 0})
    logits = [
        ranker.logits({"cosine": t[:, 0], "noise": t[:, 1]}, vectors, vectors[0])[0] for t in tables
    ]
    assert np.mean(np.argmax(logits, axis=1) == wanted.argmax(axis=1)) > 0.85


def test_look_ups_point_at_their_turns(tmp_path, monkeypatch):
    pair, questions = next(iter(lookups.about_msc().items()))
    sessions = [
        Dialogue(pair, [Turn(("user", "bot")[n % 2], f"I say {session}-{n}") for n in range(12)])
        for session in range(1, 5)
    ]
    monkeypatch.setattr(msc, "read", lambda *_: sessions)
    for scene in lookup_scenes.friends(tmp_path, random.Random(0), rounds=3):
        for ask, question in zip(scene.asks, questions, strict=True):
            assert [need[0][0].text for need in ask.needs] == [
                f"I say {s}-{n}" for s, n in question.turns
            ]
            assert "@" not in ask.context[0]
