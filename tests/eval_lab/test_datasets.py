import shutil
import tarfile
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from eval_lab.cli import main
from eval_lab.datasets import download, dulemon, labelled, lookups, msc, requests
from eval_lab.datasets.files import normalised
from lemon_agent import LemonError
from tests.servers import serving


def test_dulemon_loses_its_word_spaces_and_keeps_its_tags(data):
    [dialogue] = dulemon.read(data, "both/test")
    assert dialogue.user_seen == ["我喜欢滑雪", "我在IT部门工作"]
    assert (dialogue.turns[1].speaker, dialogue.turns[1].text) == ("bot", "要陪猫")
    [query] = dulemon.as_profile(dialogue).queries
    assert (query.context, query.want) == (["周末去滑雪吗"], [0, 1])


def test_training_sees_no_persona_of_the_test_split(data):
    assert ("I like tea.",) not in (
        personas := msc.personas(msc.read_for_training(data, ["valid"]))
    )
    assert personas[0] == ("I am a baker.",)
    assert "call me al" not in requests.clinc(data, "train", impersonal=True)


@pytest.mark.parametrize(
    ("kind", "items", "at_least"),
    [
        (labelled.Message, lambda row: [row.text], 6_000),
        (
            labelled.Revision,
            lambda row: [f"{row.old}to{new}" for new, _ in row.statements()],
            3_000,
        ),
        (labelled.Profile, lambda row: [query.text for query in row.queries], 3_000),
    ],
)
def test_our_test_set_is_apart_from_our_training_set(kind, items, at_least):
    train, test = (
        {normalised(item) for row in labelled.read(kind, split=split) for item in items(row)} - {""}
        for split in ("train", "test")
    )
    assert len(train) >= at_least and len(test) >= 300
    refine = {normalised(item) for row in labelled.read(kind, split="[pr]*") for item in items(row)}
    assert not (train | refine) & test


def test_stats_prints_table_2(data, capsys, tmp_path):
    (log := tmp_path / "log.json").write_text('[{"role": "user", "content": "one two"}]')
    sets = ["dulemon/both/train", "dulemon/self/train", "msc/test", "convai2/valid", str(log)]
    assert main(["data", "stats", *sets, "--data", str(data)]) == 0
    table = capsys.readouterr().out
    assert "| # Utterances | 40 | 2 | 4 | 2 | 1 |" in table
    assert "| Avg. length of utterances | 3.5 | 1.5 | 9.5 | 1.5 | 2.0 |" in table


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "is missing; get it with `lemon-lab data download dulemon`"),
        ("", "is empty"),
        ('{"bot_persona": [', "line 1: not JSON"),
        ('\n{"bot_persona": []}', "line 2: 'user_said_persona' is missing"),
    ],
)
def test_a_missing_or_damaged_file_is_named(tmp_path, capsys, content, cause):
    (path := tmp_path / "dulemon/both/dev.json").parent.mkdir(parents=True)
    if content is not None:
        path.write_text(content)
    assert main(["data", "stats", "dulemon/both/dev", "--data", str(tmp_path)]) == 1
    error = capsys.readouterr().err
    assert str(path) in error and cause in error


def test_a_missing_set_that_has_no_download_is_not_sent_to_the_downloader(tmp_path):
    assert "oasst" not in download.SOURCES
    with pytest.raises(LemonError, match="is missing; put it there"):
        lookups.about_oasst(tmp_path)


def test_downloads_unpack_into_the_layout_that_readers_expect(data, tmp_path):
    (site := tmp_path / "site").mkdir()
    with tarfile.open(site / "msc.tar.gz", "w:gz") as tar:
        tar.add(data / "msc", "msc")
    with zipfile.ZipFile(site / "DuLeMon.zip", "w") as archive:
        archive.write(data / "dulemon/both/test.json", "DuLeMon/both/test.json")
    shutil.copy(data / "requests/clinc150/data_full.json", site)
    (site / "broken.zip").write_text("not a zip")

    with serving(partial(SimpleHTTPRequestHandler, directory=site)) as url:

        def fetch(name, filename):
            download.fetch(replace(download.SOURCES[name], urls=(f"{url}/{filename}",)), tmp_path)

        for filename in ("absent.zip", "broken.zip"):
            with pytest.raises(LemonError, match=f"cannot get .*{filename}"):
                fetch("dulemon", filename)
        fetch("dulemon", "DuLeMon.zip")
        fetch("msc", "msc.tar.gz")
        fetch("clinc150", "data_full.json")
    assert dulemon.read(tmp_path, "both/test") == dulemon.read(data, "both/test")
    assert msc.read(tmp_path, "valid") == msc.read(data, "valid")
    assert requests.clinc(tmp_path, "test") == requests.clinc(data, "test")
