import json
import string
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from transformers import BertTokenizer, ErnieConfig, ErnieModel

from eval_lab import configfile
from eval_lab.cli import main
from eval_lab.datasets import labelled
from eval_lab.datasets.histories import parse_turn
from eval_lab.training import config
from eval_lab.training.clause_labels import NO_FACT, by_vote, from_message, from_turn
from eval_lab.training.export import staged_part
from eval_lab.training.frozen import frozen_states
from eval_lab.training.loop import Task, fit
from eval_lab.training.matcher import triplet_loss
from eval_lab.training.modules import ContextEncoder
from eval_lab.training.reader_labels import packed
from eval_lab.training.reader_model import TurnReader
from eval_lab.training.trunk import Trunk, load_backbone, padded
from lemon_agent import LemonError, PersonaMemory, Settings
from lemon_agent.core.messages import Message
from lemon_agent.read.matcher import turn_segments
from lemon_agent.write.reader import ContextReader
from lemon_agent.write.reading import Turn

CONFIGS = Path(__file__).parents[2] / "configs"
HISTORIES = str(labelled.BUILT_IN / "histories/train-en-a03.txt")


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """ERNIE's architecture, tiny and untrained."""
    folder = tmp_path_factory.mktemp("stand-in")
    letters = [*string.ascii_lowercase, *(f"##{c}" for c in string.ascii_lowercase), *"我喜欢猫"]
    vocabulary = {
        token: n for n, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])
    }
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
    }
    ErnieModel(ErnieConfig(vocab_size=len(vocabulary), use_task_id=True, **sizes)).save_pretrained(
        folder
    )
    return str(folder)


def own_file(tmp_path, kind, rows):
    lines = [row.model_dump_json() for row in labelled.read(kind)[::rows]]
    (path := tmp_path / f"{kind.__name__}.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return [str(path)]


def test_the_papers_configs_train_and_load_on_a_stand_in(stand_in, data, tmp_path, monkeypatch):
    monkeypatch.setenv("LEMON_CACHE", str(tmp_path / "cache"))
    extractor, matcher, reviser = (
        yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())
        for name in ("paper/extractor", "paper/matcher", "reviser")
    )
    for top in [*extractor["members"], matcher["top"], reviser["top"]]:
        top.update(backbone=stand_in, layer=min(top["layer"], 1), depth=1)
    extractor["data"]["labelled"] = own_file(tmp_path, labelled.Message, 150)
    reviser["data"]["dulemon"] = ["both/train"]
    reviser["data"]["labelled"] = own_file(tmp_path, labelled.Revision, 150)
    reviser["refine"] = [{"labelled": reviser["data"]["labelled"], "remarks_per_epoch": 4}]
    reviser["histories"] |= {"sources": [HISTORIES], "held": 0.4, "crossed": 5, "requests": 5}
    reviser["screen"]["chat_facts"] = 20
    extractor["refine"] = {"labelled": extractor["data"]["labelled"], "epochs": 1}
    matcher["data"] |= {"labelled": own_file(tmp_path, labelled.Profile, 100), "msc": ["valid"]}
    matcher["refine"] = {"labelled": matcher["data"]["labelled"], "summaries_per_epoch": 5}

    weights = tmp_path / "weights"
    for part, settings in {"extractor": extractor, "matcher": matcher, "reviser": reviser}.items():
        settings["data"]["validation_share"] = 0.4
        (path := tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
        folders = ["--data", data, "--out", weights, "--checkpoints", tmp_path / "checkpoints"]
        assert main(["train", part, *map(str, [path, *folders])]) == 0

    report = json.loads((weights / "extractor.json").read_text())["training"]
    assert len(report["stage 1"]["validation"]) == len(report["stage 2"]["validation"]) == 5
    assert list(report["stage 2"]["table 3"]) == ["ACC", "Precision", "Recall", "F1"]
    assert "min_screen" in json.loads((weights / "reviser.json").read_text())
    for settings in (Settings(), Settings.paper()):
        with PersonaMemory(
            tmp_path / "memory", settings=replace(settings, weights=weights)
        ) as memory:
            memory.observe("I keep bees, 我喜欢猫", user_id="bo")
            for text in ("I keep bees.", "我喜欢猫"):
                memory.remember(text, user_id="ana")
            assert memory.recall("猫", user_id="ana", min_score=0).user
    with pytest.raises(LemonError, match="holds vectors from"):
        PersonaMemory(tmp_path / "memory")


def test_the_reader_trains_and_loads_on_a_stand_in(stand_in, data, tmp_path, monkeypatch):
    monkeypatch.setenv("LEMON_CACHE", str(tmp_path / "cache"))
    settings = {
        "histories": [HISTORIES],
        "held_histories": 0.4,
        "data": {"labelled": own_file(tmp_path, labelled.Message, 300), "msc": ["valid"]},
        "more": [],
        "top": {"backbone": stand_in, "layer": 1, "depth": 1},
        "mixture": {"acts": 1, "scenes": 10, "messages": 20, "chats": 5},
        "schedule": {"epochs": 1},
    }
    (path := tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    weights = tmp_path / "weights"
    folders = ["--data", data, "--out", weights, "--checkpoints", tmp_path / "checkpoints"]
    assert main(["train", "reader", *map(str, [path, *folders])]) == 0

    with PersonaMemory(tmp_path / "memory", settings=Settings(weights=weights)) as memory:
        memory.observe("I keep bees, 我喜欢猫", user_id="ana")
        assert memory.remember("I live in Leeds.", user_id="ana")
    assert json.loads((weights / "reader.json").read_text())["thresholds"]["erase"] >= 0.9


def test_the_exported_reader_reads_a_turn_as_training_does_in_a_packed_row(tmp_path):
    top = config.TopConfig(layer=6, depth=2)
    said = ["U: my son is 6", "B: Nice age.", "U: [[1 health my_son|hes *allergic* to sesame]]"]
    *earlier, own = run = list(map(parse_turn, said))
    [row] = packed([[parse_turn("U: Another chat altogether")], run], top.backbone)
    ids, turns, segments = (padded([row[name].astype(int)]) for name in ("id", "turn", "segment"))
    model = TurnReader(top).eval()
    with torch.no_grad():
        logits = model.logits(frozen_states(top, ids, turns), segments, turns)
    places = np.flatnonzero(row["turn"] == row["turn"].max())

    with staged_part("reader", top, {"tokens": model}, tmp_path) as part:
        before = [Turn(turn.speaker, turn.text) for turn in earlier]
        [tags] = ContextReader(part).tags(Message("user", own.text), before)
    firsts = [places[0] + word.tokens[0] - tags.words[0].tokens[0] + 1 for word in tags.words]
    assert tags.flags == pytest.approx(logits.flags[0, firsts].sigmoid().numpy(), abs=0.03)
    first, last = row["subject"][firsts[0]]
    assert load_backbone(top.backbone)[1].decode(row["id"][first : last + 1].tolist()) == "my son"


def test_onnx_agrees_with_torch(tmp_path):
    texts = ["I live in Leeds and keep bees.", "我住在苏州，养了两只猫", "hi"]
    top = config.TopConfig(layer=10, depth=2)
    trunk = Trunk(top.backbone, top.layer, tmp_path).encode(texts)
    vectors = Trunk(top.backbone, None, tmp_path).encode(texts)
    model = ContextEncoder(top).eval()
    states = [trunk[text].states for text in texts]
    with torch.no_grad():
        batched, _ = model(padded(states), padded([turn_segments([len(s)]) for s in states], -1))

    with staged_part("matcher", top, {"context": model}, tmp_path / "out") as part:
        for text, expected in zip(texts, batched.numpy(), strict=True):
            encoding = part.encoder.encode(text)
            segments = turn_segments([len(encoding.ids)])
            context, _ = part.graph("context")(states=encoding.states(top.layer), segments=segments)
            assert encoding.ids == trunk[text].ids
            assert encoding.vector @ vectors[text].states >= 0.99
            assert context @ expected >= 0.99


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    def train(folder, fail_at=None):
        torch.manual_seed(0)
        model, steps = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(4, 1)), []

        def loss(batch):
            if len(steps) == fail_at:
                raise KeyboardInterrupt
            steps.append(batch)
            return (model(torch.ones(len(batch), 4))[:, 0] - torch.tensor(batch)).square().mean()

        task = Task("toy", lambda rng: rng.sample(range(100), 8), int, loss)
        fit(model, task, config.Schedule(epochs=3, batch_size=2), 1, folder, key=None)
        return model[1].weight.tolist(), len(steps)

    unbroken, all_steps = train(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "b", fail_at=6)
    assert train(tmp_path / "b") == (unbroken, all_steps - 4)


def test_the_triplet_loss_wants_the_positive_ahead_by_the_margin():
    positive, negative = torch.tensor([[True, False, False]]), torch.tensor([[False, True, True]])
    assert triplet_loss(torch.tensor([[0.9, 0.1, 0.6]]), positive, negative, 0.2) == 0
    loss = triplet_loss(torch.tensor([[0.5, 0.1, 0.6]]), positive, negative, 0.2)
    assert loss.item() == pytest.approx(0.15)


def test_spans_become_clause_labels():
    facts = [{"text": "I have a dog, she is old."}, {"text": "Call me Al.", "type": "standing"}]
    message = labelled.Message(text="Hi! I have a dog, she is old. Call me Al.", facts=facts)
    assert from_message(message)[0].labels == (NO_FACT, (1, 0, 0, 0), (1, 1, 0, 0), (1, 0, 1, 0))


def test_two_votes_of_five_make_a_positive_unless_the_turn_is_labelled_otherwise():
    scores = [
        np.array([[a, 0, 0, 0], [b, 0, 0, 0]]) for a, b in [(1, 1), (1, 0), (0, 0), (0, 0), (0, 0)]
    ]
    [unlabelled], [negative] = (from_turn("One, two", "user", "", label) for label in (None, False))
    assert by_vote(unlabelled, scores, 2).labels == ((1, 0, 0, 0), NO_FACT)
    assert by_vote(negative, scores, 2) == negative


@pytest.mark.parametrize(
    "path",
    sorted(p for p in CONFIGS.rglob("*.yaml") if p.stem not in ("selfchat", "smoke", "vllm-gpu")),
    ids=lambda path: str(path.relative_to(CONFIGS)),
)
def test_every_committed_config_loads(path):
    kind = config.BY_PART.get(path.parent.name) or config.BY_PART[path.stem]
    assert configfile.load(kind, path).model_fields_set


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("top: {dept: 2}", "top.dept"),
        ("data: {msc: [test]}", "not for training"),
        ("a: [", "line 1"),
        ("a: 2024-13-01", "config.yaml: month"),
        pytest.param("[" * 5_000, "the limit is 50 levels", id="deep"),
        pytest.param("#" * 2**21, "the limit is 1,048,576", id="large"),
    ],
)
def test_a_bad_config_names_its_fault(tmp_path, capsys, content, cause):
    (path := tmp_path / "config.yaml").write_text(content)
    assert main(["train", "matcher", str(path)]) == 1
    assert cause in capsys.readouterr().err
