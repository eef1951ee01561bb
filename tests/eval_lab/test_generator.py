"""Training, export and scoring, on tiny untrained models."""

import json
import shlex
import subprocess
import sys

import pytest
import torch
import yaml
from langchain_core.messages import HumanMessage
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, LlamaConfig

from eval_lab import text_metrics
from eval_lab.benchmarks.generator import verdict
from eval_lab.cli import main
from eval_lab.datasets import labelled, msc
from eval_lab.datasets.dialogue import Dialogue, Turn
from eval_lab.training import generator, generator_data
from eval_lab.training.config import GeneratorConfig
from lemon_agent.generator import load_generator
from lemon_agent.generator.network import Network, load_pretrained
from lemon_agent.generator.prompt import PERSONAS, Conversation, PromptBuilder, PromptFormat
from lemon_agent.generator.saved import ADAPTER
from tests.helpers import SMALL_MODEL
from tests.servers import free_port

LESSON = {"bot": ["I ski"], "user": ["I weld"], "exchanges": [["Who welds?", "You do."]]}
ASKED = [HumanMessage("Who welds?", additional_kwargs={PERSONAS: LESSON})]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
    folders = {}
    for kind in (LlamaConfig, GPT2Config):
        torch.manual_seed(0)
        shape = kind(vocab_size=len(tokenizer), intermediate_size=32, **sizes)
        folder = tmp_path_factory.mktemp(shape.model_type)
        AutoModelForCausalLM.from_config(shape).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        folders[shape.model_type] = str(folder)
    return folders


@pytest.fixture
def command(tiny, tmp_path):
    (lesson := tmp_path / "lesson.jsonl").write_text(json.dumps(LESSON))

    def written(name, **changes):
        settings = {"model": tiny["llama"], "data": [{"name": str(lesson)}], "tokens": 300}
        settings |= {"batch_tokens": 50, "learning_rate": 0.05, **changes}
        (path := tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(settings))
        folders = ["--out", tmp_path / name, "--checkpoints", tmp_path / f"{name}-checkpoints"]
        return ["train", "generator", *map(str, [path, *folders])]

    return written


@pytest.mark.parametrize(("kind", "bidirectional"), [("llama", True), ("gpt2", False)])
def test_a_trained_model_gives_the_reply_it_learned(command, tiny, tmp_path, kind, bidirectional):
    options = {"model": tiny[kind], "lora": None, "prompt": {"bidirectional": bidirectional}}
    assert main(command("full", tokens=3_000, **options)) == 0
    assert load_generator(tmp_path / "full").invoke(ASKED).text == "You do."


def test_an_export_replies_as_its_adapter_and_gets_a_serve_line(command, tmp_path, capsys):
    adapter, exported = str(tmp_path / "adapter"), str(tmp_path / "exported")
    assert main(command("adapter")) == 0
    bot, user, _ = load_file(f"{adapter}/roles.tensors")["weight"]
    assert user.any() and not bot.any()
    assert main(["serve", adapter]) == 1
    assert "export" in capsys.readouterr().err

    assert main(["export", adapter, "--out", exported]) == 0
    first, second = (load_generator(f).invoke(ASKED, max_tokens=8) for f in (adapter, exported))
    assert first.text == second.text != ""
    capsys.readouterr()
    assert main(["serve", exported, "--print"]) == 0
    line = shlex.split(capsys.readouterr().out)
    assert {"vllm", exported, "--enable-prompt-embeds", "127.0.0.1"} <= set(line)


def test_training_goes_on_from_an_adapter_of_the_same_rank(command, tmp_path, capsys):
    start = str(tmp_path / "first")
    assert main(command("first")) == 0
    assert main(command("other", start_from=start, lora={"rank": 2})) == 1
    assert "rank: 8" in capsys.readouterr().err
    assert main(command("second", start_from=start, learning_rate=1e-12)) == 0
    first, second = (load_file(tmp_path / name / ADAPTER) for name in ("first", "second"))
    torch.testing.assert_close(first, second)


def test_bidirectional_attention_is_refused_for_vllm(command, tmp_path, capsys):
    assert main(command("both-ways", prompt={"bidirectional": True})) == 0
    assert main(["export", str(tmp_path / "both-ways"), "--out", str(tmp_path / "out")]) == 1
    assert "always causal" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_bidirectional_attention_shows_the_context_ahead_but_never_the_reply(tiny):
    def losses(bidirectional, *replies):
        format = PromptFormat(bidirectional=bidirectional)
        model, tokenizer = load_pretrained(tiny["llama"])
        builder = PromptBuilder(tokenizer, format)
        examples = [builder.example(Conversation.of(ASKED), reply) for reply in replies]
        for example in examples:
            first = example.scored.index(True)
            example.scored = [place == first for place in range(len(example))]
        return Network(model, tokenizer, format)(examples).tolist()

    short, long = losses(True, "You", "You do, as it happens")
    assert short == pytest.approx(long, abs=1e-5)
    assert short != pytest.approx(losses(False, "You")[0], abs=1e-5)


def test_an_interrupted_run_resumes_to_the_same_weights(command, tmp_path, monkeypatch):
    assert main(command("whole")) == 0
    real, saved = generator.save_checkpoint, []

    def interrupted(*args):
        real(*args)
        saved.append(args[-1])
        if args[-1] == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(generator, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(generator, "save_checkpoint", interrupted)
    assert [main(command("resumed")) for _ in range(2)] == [130, 0]
    assert saved == list(range(1, len(saved) + 1)) and len(saved) > 3
    whole, resumed = (tmp_path / name / "generator.json" for name in ("whole", "resumed"))
    assert whole.read_text() == resumed.read_text()  # the id is a hash of the weights


def test_two_processes_share_the_batches(command, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launch += ["--master-addr", "127.0.0.1", "--master-port", str(free_port()), "--no-python"]
    script = "import os, sys; from eval_lab.cli import main; "
    script += "os.environ.update(ACCELERATE_USE_CPU='1', GLOO_SOCKET_IFNAME='lo'); sys.exit(main())"
    done = subprocess.run(
        [*launch, sys.executable, "-c", script, *command("shared")], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2_000:]
    [checkpoint] = (tmp_path / "shared-checkpoints").iterdir()
    batches = json.JSONDecoder().raw_decode(done.stdout[done.stdout.index("{") :])[0]["batches"]
    assert torch.load(checkpoint)["done"] == -(-batches // 2)
    assert load_generator(tmp_path / "shared").invoke(ASKED, max_tokens=2).text


def test_public_sets_are_mixed_and_batched_by_tokens(data, tiny):
    names = ["dulemon/both/train", "dulemon/self/train", "convai2/valid", "msc/valid"]
    config = GeneratorConfig(data=[{"name": name} for name in names], tokens=2_000)
    tokenizer = AutoTokenizer.from_pretrained(tiny["llama"])
    batches = generator_data.batches(config, data, PromptBuilder(tokenizer, config.prompt))
    assert all(len(batch) * max(map(len, batch)) <= config.batch_tokens for batch in batches)
    text = tokenizer.decode([i for batch in batches for example in batch for i in example.ids])
    assert all(part in text for part in ("我养了一只猫", "我矮", "i own 1 hats", "I work as a"))
    with pytest.raises(ValueError, match="not for training"):
        GeneratorConfig(data=[{"name": "msc/test"}])


def test_a_later_session_remembers_the_earlier_ones_alone():
    sessions = [Dialogue("pair", [Turn("user", "", summary=f"Fact {n}.")]) for n in (1, 2, 3)]
    remembered = [dialogue.user_seen for dialogue in msc.with_memories(sessions)]
    assert remembered == [["Fact 1."], ["Fact 1.", "Fact 2."]]


def test_what_resembles_a_probe_is_not_trained_on():
    resembles = generator_data.probe_detector()
    for probe in labelled.read(labelled.Probe, split="test"):
        for text in (probe.question, f"Mine is {[*probe.own, *probe.other][0]}!"):
            assert resembles(Dialogue("", [Turn("user", text)]))
    assert not resembles(Dialogue("", [Turn("user", "Who welds?")]))


@pytest.mark.parametrize(
    ("own", "reply", "right", "confused"),
    [
        (["nurse"], "I remember that you're a nurse. I'm a pilot.", True, False),
        (["nurse"], "A nurse.", True, False),
        (["nurse"], "I work as a nurse.", False, True),
        (["nurse"], "You are a nurse and a pilot.", False, True),
        (["nurse"], "You run a nursery.", False, False),
        ([], "You haven't said. I'm a pilot.", True, False),
        ([], "You're a cook.", False, False),
    ],
)
def test_a_probe_is_judged_by_whom_the_reply_gives_the_fact_to(own, reply, right, confused):
    probe = labelled.Probe(about="user", bot=[], user=[], question="", own=own, other=["pilot"])
    assert verdict(probe, reply) == (right, confused)


def test_text_metrics_match_worked_examples():
    pairs = [("the cat sat down", "The cat sat on it."), ("我喜欢猫", "我喜欢狗")]
    assert text_metrics.bleu(pairs, 1).value == pytest.approx(0.75 * 0.8825, abs=1e-4)
    assert text_metrics.bleu(pairs, 2).value == pytest.approx(0.5**0.5 * 0.8825, abs=1e-4)
    assert text_metrics.overlap_f1(pairs).value == pytest.approx((6 / 9 + 6 / 8) / 2)
    assert text_metrics.distinct(["a b a", "a b"], 2).value == pytest.approx(2 / 3)


def test_table_4_has_every_measure(tiny, data, capsys, monkeypatch):
    probes = labelled.read(labelled.Probe, split="test")[:3]
    monkeypatch.setattr(labelled, "read", lambda *_, **__: probes)
    assert main(["bench", "generator", "--data", str(data), "--models", tiny["llama"]]) == 0
    rows = dict(line.strip("| ").split(" | ") for line in capsys.readouterr().out.split("\n")[2:-2])
    assert len(rows) == 8 and rows["probes confused (n=3)"].startswith("0.000")
    # An untrained model is as unsure as its vocabulary is large.
    assert float(rows["PPL (n=1)"].split()[0]) == pytest.approx(49_152, rel=0.1)
