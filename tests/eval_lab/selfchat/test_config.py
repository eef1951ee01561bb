import json

import pytest
import yaml

from eval_lab.cli import main
from eval_lab.configfile import load
from eval_lab.selfchat.config import SelfChatConfig
from eval_lab.selfchat.folder import Run, locked
from eval_lab.selfchat.script import write_scripts
from eval_lab.selfchat.topics import TOPICS
from lemon_agent import Settings
from tests.eval_lab.selfchat.runs import READER, ROOT, config, invented_run, settings
from tests.servers import free_port

THE_FOUR = {"plato-2", "plato-ft", "plato-ltm", "plato-ltm-no-pe"}


def selfchat(tmp_path, *flags, **changes):
    (path := tmp_path / "config.yaml").write_text(yaml.safe_dump(settings(**changes)))
    return main(["selfchat", str(path), "--out", str(tmp_path / "run"), *flags])


@pytest.mark.parametrize("name", ["smoke", "selfchat", "paper/selfchat"])
def test_the_committed_configs_hold_the_papers_systems(name):
    assert set(load(SelfChatConfig, ROOT / f"configs/{name}.yaml").systems) >= THE_FOUR


def test_the_papers_protocol_has_2560_replies():
    paper = load(SelfChatConfig, ROOT / "configs/paper/selfchat.yaml")
    assert len(paper.systems) * paper.episodes * paper.sessions * paper.rounds == 2_560
    assert paper.systems["plato-ltm"].memory == Settings.paper()


def test_a_config_reads_the_same_with_a_byte_order_mark_and_crlf(tmp_path):
    text = "\ufeff" + yaml.safe_dump(settings()).replace("\n", "\r\n")
    (path := tmp_path / "config.yaml").write_bytes(text.encode())
    assert load(SelfChatConfig, path) == config()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"epsiodes": 3}, "unknown key 'epsiodes'; did you mean 'episodes'?"),
        ({"systems": {"a": {"modle": READER}}}, "systems.a: unknown key 'modle'"),
        ({"systems": {"a": {"model": READER, "memory": {"extrct": 0}}}}, "systems.a.memory.extrct"),
        ({"systems": {"a": {"model": READER, "memory": True}}}, "must be default, paper"),
        ({"systems": {"../a": {"model": READER}}}, "systems.../a"),
        ({"systems": {"a": {"model": "http://127.0.0.1/v1"}}}, "give its server as `url`"),
        ({"rounds": 0}, "rounds"),
        ({"probes": ["hobby"]}, "'hobby' is no topic"),
        ({"language": "zh"}, "English only"),
        ({"sessions": 1}, "two sessions"),
        ({"bot_persona": [" "]}, "bot_persona.0"),
        ({"openings": ["Hi", True]}, "openings: True is no message"),
        ({"openings": ["Hi", "Hi", "Hey"]}, "openings: 2 are usable"),
        ({"openings": "msc/test"}, "lemon-lab data download msc"),
    ],
)
def test_a_bad_config_names_its_fault_before_any_work(tmp_path, capsys, changes, cause):
    assert selfchat(tmp_path, "--data", str(tmp_path), **changes) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run/run.json").exists()


def test_a_cluster_that_is_not_there_is_an_error(tmp_path, capsys):
    assert selfchat(tmp_path, "--address", f"127.0.0.1:{free_port()}") == 1
    assert "cannot reach a Ray cluster" in capsys.readouterr().err


def test_a_run_refuses_another_config_a_second_writer_and_a_newer_format(tmp_path, capsys):
    run = invented_run(tmp_path / "run")
    before = run.transcripts()
    assert selfchat(tmp_path) == 0
    assert selfchat(tmp_path, rounds=3) == 1
    assert "differs in rounds" in capsys.readouterr().err
    with locked(run.folder):
        assert selfchat(tmp_path) == 1
    assert "another lemon-lab command" in capsys.readouterr().err
    assert Run(run.folder).transcripts() == before

    (run.folder / "run.json").write_text(json.dumps({"format": 2}))
    assert selfchat(tmp_path) == 1
    assert "format version 2 is newer" in capsys.readouterr().err


def test_someone_elses_run_json_is_left_alone(tmp_path, capsys):
    (theirs := tmp_path / "run/run.json").parent.mkdir()
    theirs.write_text('{"laps": 3}')
    assert selfchat(tmp_path) == 1
    assert "run.json" in capsys.readouterr().err and theirs.read_text() == '{"laps": 3}'


def test_openings_from_a_data_set_say_nothing_about_their_speaker(tmp_path):
    firsts = ["Hello!", "I have a jeep.", "Any hobbies?", "Hello!", "Nice day, no?"]
    rows = [
        {"initial_data_id": str(pair), "dialog": [{"id": "a", "text": text}]}
        for pair, text in [*enumerate(firsts), (0, "How was the concert?")]
    ]
    (path := tmp_path / "msc/msc_personasummary/session_1/test.txt").parent.mkdir(parents=True)
    path.write_text("\n".join(map(json.dumps, rows)))
    for script in write_scripts(config(openings="msc/test"), tmp_path):
        assert {s.opening for s in script.sessions} == {"Hello!", "Any hobbies?", "Nice day, no?"}


def test_questions_ask_only_what_earlier_sessions_said(tmp_path):
    full = config(episodes=4, sessions=4, probes=list(TOPICS))
    scripts = write_scripts(full, tmp_path)
    assert scripts == write_scripts(full, tmp_path)
    assert scripts != write_scripts(full.model_copy(update={"seed": 1}), tmp_path)

    questions = []
    for script in scripts:
        heard = {"user": "", "bot": ""}
        for session in script.sessions:
            for question in session.questions:
                options = TOPICS[question.topic].values.split()
                for side, text in heard.items():
                    spoken = sorted((v for v in options if v in text), key=text.index)
                    assert question.values[side] == spoken
                assert not set(question.values["user"]) & set(question.values["bot"])
            questions += session.questions
            for user, bot in session.statements:
                heard = {"user": heard["user"] + user, "bot": heard["bot"] + bot}
    assert len(questions) == 120
    assert {q.about for q in questions if len(q.values[q.about]) == 2} == {"user", "bot"}
